components:
  schemas:
    Finding:
      <<: *closed
      required: [code, kind, summary, evidence, advice]
      properties: {code: {type: string}, kind: {enum: [failure, waste, note]}, summary: *text,
        evidence: *text, advice: *text, node: *text, executable: *text, pid: *integer, subject: *text,
        time: *time, request: *text, wasted_core_seconds: *number, wasted_gpu_seconds: *number}
    ErrorOutput:
      <<: *closed
      properties: {node: *text, step: *text, path: *text, size_bytes: *integer, tail: *text}
    Explanation:
      <<: *closed
      required: [cluster, id, state, findings, error_outputs, gaps]
      properties: {<<: *job, findings: {type: array, items: {$ref: "#/components/schemas/Finding"}},
        comparison: {oneOf: [{$ref: "#/components/schemas/Comparison"}, {type: "null"}]},
        error_outputs: {type: array, items: {$ref: "#/components/schemas/ErrorOutput"}},
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}}

paths:
  /api/v1/jobs/{job}/why:
    get:
      summary: Why it failed and what it wasted, the root cause first
      parameters: [*p-id, *p-cluster, *p-attempt]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/Explanation"}}}}
        default: *refusal
