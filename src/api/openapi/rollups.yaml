components:
  schemas:
    RollupValues:
      type: array
      description: Each has the fields that it would have in a report's row. The numbers refer to it by its place
      items: {$ref: "#/components/schemas/ReportRow"}
    Rollups:
      <<: *closed
      required: [format, numbers]
      properties: {format: {const: 1}, written: *time, since: *time, until: *time, all_jobs: *flag,
        anonymous: *flag, versions: &rollup-values {$ref: "#/components/schemas/RollupValues"},
        modules: *rollup-values, libraries: *rollup-values, library_modules: *rollup-values,
        packages: *rollup-values, site_modules: *rollup-values, people: *rollup-values, users: *rollup-values,
        clusters: *rollup-values, accounts: *rollup-values, partitions: *rollup-values, sizes: *rollup-values,
        nodes: *rollup-values,
        numbers: {type: string, description: "Columns of varints, compressed with zstd, in base64"}}

paths:
  /api/v1/rollups:
    get:
      summary: What the reports on software add up, by day, for a single HTML file
      parameters:
        - {name: anonymous, in: query, schema: {type: boolean},
          description: "Replace users, accounts and what could name them"}
        - *p-cluster
        - *p-user
        - *p-account
        - *p-partition
        - *p-since
        - *p-until
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/Rollups"}}}}
        default: *refusal
