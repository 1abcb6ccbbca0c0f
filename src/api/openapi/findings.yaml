components:
  schemas:
    FindingsTotal:
      <<: *closed
      required: [jobs, failed_jobs, wasteful_jobs, core_hours, failed_core_hours, wasted_core_hours, wasted_gpu_hours]
      properties: &findings-figures {jobs: {type: integer}, failed_jobs: {type: integer},
        wasteful_jobs: {type: integer}, core_hours: *number, failed_core_hours: *number,
        wasted_core_hours: {type: number}, wasted_gpu_hours: {type: number}, top_failure: *text, top_waste: *text}
    FindingsRow:
      <<: *closed
      description: >-
        It has the fields of the groups in "by". With code, a job is in a row for each of its codes, and failed
        only in that of its root cause
      properties: {<<: *findings-figures, period: *text, cluster: *text, account: *text, user: *text,
        uid: *integer, partition: *text, size: *text, software: *text, node: *text, code: {type: string},
        kind: {enum: [failure, waste, note]}}
    FindingsReport:
      <<: *closed
      required: [total, rows, unassessed_jobs]
      properties: {total: {$ref: "#/components/schemas/FindingsTotal"},
        rows: {type: array, items: {$ref: "#/components/schemas/FindingsRow"}},
        unassessed_jobs: {type: integer, description: Ended jobs that are not counted yet}}

paths:
  /api/v1/findings:
    get:
      summary: Failures and waste over the jobs that have ended
      parameters:
        - {name: report, in: query, schema: {enum: [failures, waste]},
          description: "Only rows that have some, the worst first. Without it, all rows by core hours"}
        - {name: by, in: query, schema: {type: string},
          description: "With commas: day, week or month; cluster, account, user, partition, size, software, node, code"}
        - {name: limit, in: query, schema: {type: integer}, description: At most so many rows of each period}
        - *p-cluster
        - *p-user
        - *p-account
        - *p-partition
        - *p-since
        - *p-until
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/FindingsReport"}}}}
        default: *refusal
