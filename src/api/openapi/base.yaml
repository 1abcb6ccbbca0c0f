openapi: 3.1.0
info:
  title: jobtrail
  version: "1"
  description: >-
    Every answer covers only what the caller may see. Unknown is null. Text that is not UTF-8 is a readable
    string, beside its exact bytes in FIELD_base64. A later release may add fields.
security: [{munge: []}, {session: []}, {}]

x-shared:
  - &text {type: [string, "null"]}
  - &texts {type: [array, "null"], items: {type: string}}
  - &integer {type: [integer, "null"]}
  - &number {type: [number, "null"]}
  - &flag {type: [boolean, "null"]}
  - &time {type: [string, "null"], format: date-time}
  - &closed {type: object, additionalProperties: false, patternProperties: {_base64$: {type: [string, array]}}}
  - &refusal
    description: A refusal, with its cause and cure
    content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
  - &identity {cluster: *text, id: *text, alias: *text, attempt: *integer, attempts: *integer, name: *text,
      user: *text, uid: *integer, account: *text, partition: *text, qos: *text, scheduler: *text, app: *text}
  - &usage {cpu_seconds: *number, peak_memory_bytes: *integer, all_read_bytes: *integer,
      all_write_bytes: *integer, block_read_bytes: *integer, block_write_bytes: *integer}
  - &calls {read_bytes: *integer, write_bytes: *integer, reads: *integer, writes: *integer,
      metadata_calls: *integer, estimated: *flag}
  - &load {<<: *calls, storm_calls_per_second: *number}
  - &naming {software: *text, version: *text, user_compiled: *flag}
  - &programs {software: {type: array, items: {$ref: "#/components/schemas/Software"}},
      executables: {type: array, items: {$ref: "#/components/schemas/Executable"}}, modules: *texts,
      packages: {type: array, items: {$ref: "#/components/schemas/Package"}}}
  - &pulse {read_bytes_per_second: *number, write_bytes_per_second: *number,
      metadata_calls_per_second: *number, estimated: *flag}
  - &probes {state: {enum: [ok, slow, hung, failing, null]},
      worst_state: {enum: [ok, slow, hung, failing, null]}, latency_seconds: *number,
      worst_latency_seconds: *number}
  - &series {source: {enum: [mount, gpu, energy, infiniband, lustre, nfs, null]}, step: *text,
      covers: {enum: [job, node, null]}, samples: *integer}

components:
  securitySchemes:
    munge:
      type: http
      scheme: MUNGE
      description: A fresh credential with the payload "jobtrail GET URL". The Unix socket needs none
    token: {type: http, scheme: bearer}
    session: {type: apiKey, in: cookie, name: jobtrail,
      description: "From a link of jobtrail web. Over TLS its name starts with __Host- or __Secure-"}

  parameters:
    id: &p-id
      {name: job, in: path, required: true, schema: {type: string}, description: An id or alias; or last}
    job: &p-job {name: job, in: query, schema: {type: string},
      description: "An id or alias. An array's or heterogeneous job's takes all its parts"}
    attempt: &p-attempt {name: attempt, in: query, schema: {type: integer},
      description: "Of a requeued job, counted from 0. The default is the latest"}
    cluster: &p-cluster {name: cluster, in: query, schema: {type: string},
      description: "Only on this cluster"}
    user: &p-user {name: user, in: query, schema: {type: string}, description: "A name or uid"}
    account: &p-account {name: account, in: query, schema: {type: string},
      description: "Only in this account"}
    partition: &p-partition {name: partition, in: query, schema: {type: string},
      description: "Only in this partition"}
    name: &p-name {name: name, in: query, schema: {type: string},
      description: "The job's name; * and ? are wildcards"}
    node: &p-node {name: node, in: query, schema: {type: string}, description: "Only on this node"}
    state: &p-state {name: state, in: query, schema: {type: string},
      description: "States with commas between them"}
    since: &p-since {name: since, in: query, schema: {type: string},
      description: "RFC 3339; a date; or an age such as 2h"}
    until: &p-until {name: until, in: query, schema: {type: string}, description: "As since"}
    all-attempts: &p-all-attempts {name: all-attempts, in: query, schema: {type: boolean},
      description: "List each attempt of a requeued job"}
    where: &p-where {name: where, in: query, schema: {type: string},
      description: "FIELD=VALUE with commas, exactly as in a report's rows. Empty is unknown, and %XX is a byte"}
    cpus: &p-cpus {name: cpus, in: query, schema: {type: string}, description: "N, N-M or unknown"}
    nodes: &p-nodes {name: nodes, in: query, schema: {type: string}, description: "As cpus"}
    ended-before: &p-ended-before {name: ended-before, in: query, schema: {type: string}, description: "As since"}
    limit: &p-limit {name: limit, in: query, schema: {type: integer},
      description: "At most so many; 0 for all. A page has 100 unless told and 1000 at most"}
    cursor: &p-cursor {name: cursor, in: query, schema: {type: string}, description: "The last page's next"}
    software: &p-software {name: software, in: query, schema: {type: string},
      description: "NAME or NAME/VERSION; * and ? are wildcards"}
    module: &p-module {name: module, in: query, schema: {type: string}, description: "As software"}
    library: &p-library {name: library, in: query, schema: {type: string},
      description: "A path; a file name; or a stem"}
    package: &p-package {name: package, in: query, schema: {type: string}, description: "As software"}
    finding: &p-finding {name: finding, in: query, schema: {type: string},
      description: "Codes or kinds of finding, with commas between them"}
    mount: &p-mount {name: mount, in: query, schema: {type: string}, description: "A mount's path"}
    sort: &p-sort {name: sort, in: query, schema: {type: string}, description: "As the command takes it"}
    by: &p-by {name: by, in: query, schema: {type: string}, description: "As the command takes it"}
    failed: &p-failed {name: failed, in: query, schema: {type: boolean}, description: "Only what failed"}
    step: &p-step {name: step, in: query, schema: {type: string}, description: "A step; for samples also all"}
    task: &p-task {name: task, in: query, schema: {type: string}, description: "A rank or all"}
    source: &p-source {name: source, in: query, schema: {type: string},
      description: "Of samples that are not of processes"}
    subject: &p-subject {name: subject, in: query, schema: {type: string},
      description: "One of the source's mounts or devices"}
    every: &p-every {name: every, in: query, schema: {type: string},
      description: "One row in each such duration"}
    executable: &p-executable {name: executable, in: query, schema: {type: string},
      description: "The environment of this program"}
    diff: &p-diff {name: diff, in: query, schema: {type: boolean},
      description: "What changed since the submission"}
    list: &p-list {name: list, in: query, schema: {type: boolean},
      description: "The environments that were kept"}
    text: &p-text {name: text, in: query, schema: {type: string}, description: "What to find. It is required"}
    report: &p-report {name: report, in: query, schema: {type: string},
      description: "The name that the command takes. It is required"}
    build-id: &p-build-id {name: build-id, in: query, schema: {type: string}, description: "In hexadecimal"}
    watermark: &p-watermark {name: watermark, in: query, schema: {type: string},
      description: "A watermark's id"}
    machine: &p-machine {name: machine, in: query, schema: {type: string},
      description: "The cluster's name in SGAS"}
    scheduler-time-us: &p-scheduler-time-us {name: scheduler-time-us, in: query, schema: {type: integer},
      description: "The time on the scheduler's host"}

  schemas:
    Job:
      <<: *closed
      required: [cluster, id, state, requested, used]
      properties: &job {<<: *identity,
        state: {enum: [unknown, pending, running, completed, failed, timeout, out_of_memory, cancelled, preempted, node_failure, null]},
        scheduler_state: *text, reason: *text, exit_code: *integer, signal: *integer, nodes: *texts,
        submitted: *time, started: *time, ended: *time, command: *texts, directory: *text,
        stdout_path: *text, stderr_path: *text, requested: {$ref: "#/components/schemas/Requested"},
        used: {$ref: "#/components/schemas/Used"}, finding_codes: *texts}
    Requested:
      <<: *closed
      properties: {nodes: *integer, cpus: *integer, memory_bytes: *integer, gpus: *integer,
        seconds: *number}
    Used:
      <<: *closed
      properties: {<<: *usage, seconds: *number, unattributed_cpu_seconds: *number, read_bytes: *integer,
        write_bytes: *integer, processes: *integer, oom_kills: *integer}
    WholeJob:
      <<: *closed
      required: [cluster, id, state, findings, hosts, gaps]
      properties: {<<: [*job, *programs], hosts: {type: array, items: {$ref: "#/components/schemas/Host"}},
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}},
        files: {type: array, items: {$ref: "#/components/schemas/FileUse"}},
        mounts: {type: array, items: {$ref: "#/components/schemas/FileUse"}},
        gpus: {type: array, items: {$ref: "#/components/schemas/Gpu"}},
        energy: {$ref: "#/components/schemas/Energy"},
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}}
    Host:
      <<: *closed
      properties: {node: *text, kernel: *text, processor: *text, capture: *text, started: *time,
        ended: *time, memory_limit_bytes: *integer, used: {$ref: "#/components/schemas/Used"},
        energy: {$ref: "#/components/schemas/Energy"}}
    Energy:
      <<: *closed
      properties: {whole_node_joules: *number, estimated_job_joules: *number}
    Gpu:
      <<: *closed
      properties: {node: *text, uuid: *text, model: *text, allocated: *flag, shared: *flag,
        gpu_percent: *number, measured_seconds: *number, busy_seconds: *number, energy_joules: *number,
        peak_memory_bytes: *integer, capacity_bytes: *integer}
    Gap:
      <<: *closed
      properties: {cause: *text, detail: *text, node: *text, count: *integer}
    JobSoftware:
      <<: *closed
      properties: {<<: [*identity, *programs],
        links: {type: array, items: {$ref: "#/components/schemas/Link"}}}
    Software:
      <<: *closed
      properties: {<<: *naming, runs: *integer, cpu_seconds: *number}
    Executable:
      <<: *closed
      properties: {<<: [*usage, *naming], path: *text, runs: *integer, failures: *integer,
        build_ids: *texts, libraries: *texts, modules: *texts, environments: *texts, scripts: *texts,
        containers: *texts, packages: {type: array, items: {$ref: "#/components/schemas/Package"}}}
    Package:
      <<: *closed
      properties: {language: *text, name: *text, version: *text}
    Link:
      <<: *closed
      properties: {output: *text, build_id: *text, watermark: *text, time: *time, user: *text,
        uid: *integer, cluster: *text, job: *text, node: *text, directory: *text, compiler: *text,
        linker: *text, arguments: *texts, static_libraries: *texts, shared_libraries: *texts,
        functions: *texts, modules: *texts}
    Script:
      <<: *closed
      required: [script]
      properties: {cluster: *text, id: *text, script: *text}
    ScriptLine:
      <<: *closed
      properties: {<<: *identity, submitted: *time, line_number: *integer, line: *text}
    EnvironmentChange:
      <<: *closed
      properties: {name: *text, submitted: *text, value: *text}
    KeptEnvironment:
      <<: *closed
      properties: {started: *time, node: *text, step: *text, executable: *text, starts_step: *flag,
        process_number: *integer, variables: *integer}
    Process:
      <<: *closed
      properties: {<<: *usage, node: *text, step: *text, executable: *text, directory: *text,
        stay: *integer, number: *integer, parent_number: *integer, pid: *integer, parent_pid: *integer,
        uid: *integer, exit_code: *integer, signal: *integer, arguments: *texts, forked: *flag,
        started: *time, ended: *time, outcome: {enum: [running, exited, killed, replaced, gone, null]},
        killed_by: {anyOf: [{type: "null"}, {$ref: "#/components/schemas/Killer"}]}}
    Killer:
      <<: *closed
      properties: {kind: {enum: [kernel, out_of_memory, self, job, scheduler, outside, null]},
        uid: *integer, pid: *integer, executable: *text}
    FileUse:
      <<: *closed
      properties: {<<: *calls, path: *text, mount: *text, device: *text, file_system: *text, storage: *text,
        shared: *flag, nodes: *texts, opens: *integer, mappings: *integer, random_reads: *integer,
        reads_under_4k: *integer, reads_under_64k: *integer, reads_under_1m: *integer,
        reads_from_1m: *integer, errors: *integer, no_space: *integer, over_quota: *integer,
        denied: *integer, not_found: *integer, size_bytes: *integer, io_seconds: *number,
        random_read_share: *number, mean_read_bytes: *number, read_over_size: *number, first_used: *time,
        last_used: *time, modified: *time}
    FailedCall:
      <<: *closed
      properties: {time: *time, node: *text, executable: *text, path: *text, error: *text, pid: *integer,
        process_number: *integer, count: *integer, call: {enum: [exec, open, write, null]}}
    Reading:
      <<: *closed
      properties: {<<: *series, time: *time, node: *text, subject: *text, task: *integer,
        cpu_seconds: *number, cpu_cores: *number, memory_bytes: *number, anonymous_bytes: *number,
        shared_bytes: *number, cache_bytes: *number, resident_bytes: *number, virtual_bytes: *number,
        processes: *number, threads: *number, cpu_khz: *number, gpu_percent: *number,
        gpu_memory_bytes: *number, power_watts: *number, energy_joules: *number, mean_power_watts: *number,
        estimated_job_energy_joules: *number, estimated_job_power_watts: *number, all_read_bytes: *number,
        all_read_bytes_per_second: *number, all_write_bytes: *number, all_write_bytes_per_second: *number,
        block_read_bytes: *number, block_read_bytes_per_second: *number, block_write_bytes: *number,
        block_write_bytes_per_second: *number, read_bytes: *number, read_bytes_per_second: *number,
        write_bytes: *number, write_bytes_per_second: *number, minor_faults: *number,
        minor_faults_per_second: *number, major_faults: *number, major_faults_per_second: *number,
        cpu_wait_seconds: *number, cpu_wait_seconds_per_second: *number, io_wait_seconds: *number,
        io_wait_seconds_per_second: *number, throttled_seconds: *number,
        throttled_seconds_per_second: *number, cpu_pressure_seconds: *number,
        cpu_pressure_seconds_per_second: *number, memory_pressure_seconds: *number,
        memory_pressure_seconds_per_second: *number, io_pressure_seconds: *number,
        io_pressure_seconds_per_second: *number, reads: *number, reads_per_second: *number, writes: *number,
        writes_per_second: *number, opens: *number, opens_per_second: *number, metadata_calls: *number,
        metadata_calls_per_second: *number, errors: *number, errors_per_second: *number,
        io_seconds: *number, io_seconds_per_second: *number, estimated_seconds: *number,
        estimated_seconds_per_second: *number, received_bytes: *number, received_bytes_per_second: *number,
        sent_bytes: *number, sent_bytes_per_second: *number, received_packets: *number,
        received_packets_per_second: *number, sent_packets: *number, sent_packets_per_second: *number}
    Timeline:
      <<: *closed
      properties: {<<: *series, nodes: *texts, subjects: *texts, task: *text, started: *time, ended: *time,
        every_seconds: *number, figures: {$ref: "#/components/schemas/Curves"},
        parts: {type: array, items: {$ref: "#/components/schemas/TimelinePart"}}}
    TimelinePart:
      <<: *closed
      properties: {node: *text, step: *text, task: *integer, subject: *text,
        figures: {$ref: "#/components/schemas/Curves"}}
    Curve:
      <<: *closed
      properties: {min: *number, mean: *number, max: *number,
        values: {$ref: "#/components/schemas/Numbers"}, lowest: {$ref: "#/components/schemas/Numbers"},
        median: {$ref: "#/components/schemas/Numbers"}, highest: {$ref: "#/components/schemas/Numbers"}}
    RunningJob:
      <<: *closed
      properties: {<<: [*job, *pulse], sampled: *time, all_read_bytes_per_second: *number,
        all_write_bytes_per_second: *number, cpu_cores: *number, memory_bytes: *number, busy_gpus: *number,
        gpu_memory_bytes: *number, mounts: {type: array, items: {$ref: "#/components/schemas/MountPulse"}}}
    MountPulse:
      <<: *closed
      properties: {<<: *pulse, path: *text}
    ReportRow:
      <<: *closed
      properties: {<<: *naming, period: *text, cluster: *text, account: *text, user: *text,
        partition: *text, size: *text, nodes: *text, module: *text, library: *text, language: *text,
        name: *text, compiler: *text, path: *text, uid: *integer, links: *integer, jobs: *integer, users: *integer,
        cpu_hours: *number, core_hours: *number, last_used: *time}
    Storage:
      <<: *closed
      properties: {since: *time, until: *time, all_jobs: *flag, hot_files_complete: *flag,
        mounts: {type: array, items: {$ref: "#/components/schemas/Mount"}}}
    Mount:
      <<: *closed
      properties: {<<: *load, cluster: *text, path: *text, device: *text, storage: *text,
        other_paths: *texts, shared: *flag,
        health: {anyOf: [{type: "null"}, {$ref: "#/components/schemas/Health"}]},
        verdict: {anyOf: [{type: "null"}, {$ref: "#/components/schemas/Verdict"}]}, job_count: *integer,
        user_count: *integer, jobs_by_bytes: {type: array, items: {$ref: "#/components/schemas/JobLoad"}},
        jobs_by_metadata: {type: array, items: {$ref: "#/components/schemas/JobLoad"}},
        jobs_in_storms: {type: array, items: {$ref: "#/components/schemas/JobLoad"}},
        users_by_bytes: {type: array, items: {$ref: "#/components/schemas/UserLoad"}},
        users_by_metadata: {type: array, items: {$ref: "#/components/schemas/UserLoad"}},
        users_in_storms: {type: array, items: {$ref: "#/components/schemas/UserLoad"}},
        hot_files: {type: array, items: {$ref: "#/components/schemas/HotFile"}}}
    JobLoad:
      <<: *closed
      properties: {<<: [*identity, *load], file: *text, metadata_path: *text,
        during: {$ref: "#/components/schemas/Demand"}, before: {$ref: "#/components/schemas/Demand"}}
    UserLoad:
      <<: *closed
      properties: {<<: *load, user: *text, uid: *integer, job_count: *integer}
    HotFile:
      <<: *closed
      properties: {path: *text, node: *text, job_count: *integer, jobs_at_once: *integer,
        read_bytes: *integer, size_bytes: *integer, estimated: *flag, jobs: *texts, users: *texts}
    Health:
      <<: *closed
      properties: {<<: *probes, node_count: *integer,
        nodes_by_state: {$ref: "#/components/schemas/NodesByState"},
        troubled_nodes: {type: array, items: {$ref: "#/components/schemas/TroubledNode"}}}
    NodesByState:
      <<: *closed
      properties: {ok: *integer, slow: *integer, hung: *integer, failing: *integer}
    TroubledNode:
      <<: *closed
      properties: {<<: *probes, node: *text, error: *text, since: *time, troubled_seconds: *number}
    Verdict:
      <<: *closed
      properties: {cause: {enum: [unclear, load, node, storage, null]}, load: *text, summary: *text,
        certain: *flag, estimated: *flag, state: {enum: [ok, slow, hung, failing, null]}, since: *time,
        until: *time, nodes: *texts, evidence: *texts, during: {$ref: "#/components/schemas/Demand"},
        before: {$ref: "#/components/schemas/Demand"}, job_count: *integer,
        jobs: {type: array, items: {$ref: "#/components/schemas/JobLoad"}}}
    Demand:
      <<: *closed
      properties: {bytes_per_second: *number, metadata_calls_per_second: *number}
    SgasJob:
      <<: *closed
      properties: {cluster: *text, id: *text, record: *text, attempt: *integer, started: *time}
    JobPage:
      <<: *closed
      required: [items, next]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Job"}}, next: *text}
    ScriptLinePage:
      <<: *closed
      required: [items, next]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/ScriptLine"}}, next: *text}
    SgasPage:
      <<: *closed
      required: [items, next]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/SgasJob"}}, next: *text}
    Receipt:
      <<: *closed
      properties: {accepted: *integer, time_us: *integer, heartbeat_us: *integer, role: {enum: [full, node]},
        cluster: *text}
    Status:
      <<: *closed
      properties: {status: {enum: [ok, full, null]}}
    Refusal:
      <<: *closed
      required: [error]
      properties: {error: {$ref: "#/components/schemas/Cause"}}
    Cause:
      <<: *closed
      required: [code, message]
      properties: {code: *text, message: *text}
    Variables: {type: object, additionalProperties: *text}
    Numbers: {type: array, items: *number}
    Curves: {type: object, additionalProperties: {$ref: "#/components/schemas/Curve"}}

paths:
  /api/v1/jobs:
    get:
      summary: Jobs, the latest first
      parameters: [*p-job, *p-cluster, *p-user, *p-account, *p-partition, *p-name, *p-node, *p-state,
        *p-since, *p-until, *p-all-attempts, *p-software, *p-module, *p-library, *p-package, *p-finding,
        *p-limit, *p-where, *p-cpus, *p-nodes, *p-ended-before, *p-cursor]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/JobPage"}}}}
        default: *refusal
  /api/v1/jobs/{job}:
    get:
      summary: One job with its findings, totals, software, files and gaps
      parameters: [*p-id, *p-cluster, *p-attempt]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/WholeJob"}}}}
        default: *refusal
  /api/v1/jobs/{job}/script:
    get:
      summary: Its script
      parameters: [*p-id, *p-cluster, *p-attempt]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/Script"}}}}
        default: *refusal
  /api/v1/jobs/{job}/env:
    get:
      summary: One of its environments
      parameters: [*p-id, *p-cluster, *p-attempt, *p-node, *p-step, *p-executable, *p-diff, *p-list,
        {name: attributes, in: query, schema: {type: boolean}, description: "The scheduler's attributes instead"}]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {anyOf: [
          {$ref: "#/components/schemas/Variables"},
          {type: array, items: {$ref: "#/components/schemas/EnvironmentChange"}},
          {type: array, items: {$ref: "#/components/schemas/KeptEnvironment"}}]}}}}
        default: *refusal
  /api/v1/jobs/{job}/procs:
    get:
      summary: Its processes
      parameters: [*p-id, *p-cluster, *p-attempt, *p-node, *p-failed]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {type: array, items: {$ref: "#/components/schemas/Process"}}}}}
        default: *refusal
  /api/v1/jobs/{job}/files:
    get:
      summary: Its use of files, directories or mounts
      parameters: [*p-id, *p-cluster, *p-attempt, *p-node, *p-mount, *p-by, *p-sort, *p-limit, *p-failed]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {anyOf: [
          {type: array, items: {$ref: "#/components/schemas/FileUse"}},
          {type: array, items: {$ref: "#/components/schemas/FailedCall"}}]}}}}
        default: *refusal
  /api/v1/jobs/{job}/metrics:
    get:
      summary: Its samples
      parameters: [*p-id, *p-cluster, *p-attempt, *p-node, *p-step, *p-task, *p-source, *p-subject,
        *p-since, *p-until, *p-every, *p-limit]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {type: array, items: {$ref: "#/components/schemas/Reading"}}}}}
        default: *refusal
  /api/v1/jobs/{job}/timeline:
    get:
      summary: Its samples as curves
      parameters: [*p-id, *p-cluster, *p-attempt, *p-node, *p-step, *p-task, *p-source, *p-subject,
        *p-since, *p-until, *p-every,
        {name: slices, in: query, schema: {type: integer}, description: "Of each curve: 120 unless told"},
        {name: figures, in: query, schema: {type: string}, description: "Names with commas between them"},
        {name: by, in: query, schema: {type: string}, description: "Adds parts: node; step; task; or subject"}]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/Timeline"}}}}
        default: *refusal
  /api/v1/jobs/{job}/software:
    get:
      summary: Its software and builds
      parameters: [*p-id, *p-cluster, *p-attempt]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/JobSoftware"}}}}
        default: *refusal
  /api/v1/search:
    get:
      summary: The lines of scripts that hold a text. The limit counts scripts
      parameters: [*p-text, *p-cluster, *p-user, *p-account, *p-partition, *p-since, *p-until, *p-limit,
        *p-cursor]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/ScriptLinePage"}}}}
        default: *refusal
  /api/v1/top:
    get:
      summary: Running jobs, the busiest first
      parameters: [*p-job, *p-cluster, *p-user, *p-account, *p-partition, *p-name, *p-node, *p-software,
        *p-module, *p-library, *p-package, *p-mount, *p-sort, *p-limit]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {type: array, items: {$ref: "#/components/schemas/RunningJob"}}}}}
        default: *refusal
  /api/v1/report:
    get:
      summary: The use of software
      parameters: [*p-report, *p-by, *p-cluster, *p-user, *p-account, *p-partition, *p-since, *p-until,
        *p-where, *p-limit]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {type: array, items: {$ref: "#/components/schemas/ReportRow"}}}}}
        default: *refusal
  /api/v1/storage:
    get:
      summary: Each mount's health and load
      parameters: [*p-cluster, *p-mount, *p-since, *p-until, *p-limit]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/Storage"}}}}
        default: *refusal
  /api/v1/links:
    get:
      summary: How a binary was linked
      parameters: [*p-build-id, *p-watermark]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {type: array, items: {$ref: "#/components/schemas/Link"}}}}}
        default: *refusal
  /api/v1/sgas:
    get:
      summary: Accounting records in XML; null for a job that is unfinished or has no CPU time
      parameters: [*p-job, *p-cluster, *p-user, *p-account, *p-partition, *p-state, *p-since, *p-until,
        *p-machine, *p-limit, *p-cursor]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/SgasPage"}}}}
        default: *refusal
  /api/v1/records:
    post:
      summary: Takes an agent's records
      security: [{token: []}]
      requestBody: {content: {application/x-ndjson: {}}}
      parameters: [*p-node, *p-cluster, *p-scheduler-time-us, {name: only-node, in: query, schema: {type: boolean},
        description: "The sender is no controller, so what its token may not write becomes a gap"}]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/Receipt"}}}}
        default: *refusal
  /api/v1/openapi.yaml:
    get:
      summary: This file
      security: []
      responses:
        "200": {description: OK, content: {application/yaml: {schema:
          {type: string}}}}
        default: *refusal
  /healthz:
    get:
      summary: Whether it takes records
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/Status"}}}}
        "503": {description: It has no room, content: {application/json: {schema:
          {$ref: "#/components/schemas/Status"}}}}
        default: *refusal
  /metrics:
    get:
      summary: Its own metrics, for Prometheus
      security: [{token: []}, {}]
      responses:
        "200": {description: OK, content: {text/plain: {schema:
          {type: string}}}}
        default: *refusal
