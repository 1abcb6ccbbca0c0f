components:
  schemas:
    Difference:
      <<: *closed
      required: [section, change, name, before, after, detail]
      properties: {section: &section {enum: [script, request, environment, modules, executables, libraries,
          packages, inputs, nodes, kernel, use]},
        change: {enum: [added, removed, changed]}, name: {type: string}, before: *text, after: *text,
        detail: *text}
    ScriptDiff:
      <<: *closed
      properties: {diff: {type: string}, added_lines: *integer, removed_lines: *integer, cut: *flag}
    Diff:
      <<: *closed
      required: [base, job, likeness, script, differences, not_known]
      properties:
        base: {oneOf: [{$ref: "#/components/schemas/Job"}, {type: "null"}],
          description: "Null if none was named, and no earlier job is like it"}
        job: {$ref: "#/components/schemas/Job"}
        likeness: {type: [string, "null"], description: "Why the base was chosen, if none was named"}
        script: {oneOf: [{$ref: "#/components/schemas/ScriptDiff"}, {type: "null"}]}
        differences: {type: array, items: {$ref: "#/components/schemas/Difference"}}
        not_known: {type: array, items: {<<: *closed, properties: {section: *section, detail: {type: string}}}}
    Comparison:
      <<: *closed
      required: [base, likeness, summary]
      properties: {base: {$ref: "#/components/schemas/Job"}, likeness: {type: string}, summary: {type: string}}

paths:
  /api/v1/jobs/{job}/diff:
    get:
      summary: What differs from another job
      parameters:
        - *p-id
        - *p-cluster
        - *p-attempt
        - {name: base, in: query, schema: {type: string},
          description: "The other job. The default is the owner's last one like it that succeeded"}
        - {name: base-cluster, in: query, schema: {type: string}, description: "The default is cluster"}
        - {name: base-attempt, in: query, schema: {type: integer},
          description: "As attempt. Without base, it is an attempt of the same job"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}}
        default: *refusal
