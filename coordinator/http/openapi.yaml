openapi: 3.1.0
info:
  title: seedbed
  version: "1"
  description: >-
    The read-only API of `seedbed coordinator` and `seedbed dashboard`. Later versions may add
    fields. Times are RFC 3339, and CPUs and GPUs count in thousandths. Any route may answer 503
    if it is overloaded, or 504 if a run's files take over 10 seconds to read.
security:
  - token: []

paths:
  /healthz:
    get:
      summary: Whether the server answers.
      security: []
      responses:
        "200":
          description: It does.
          content: { text/plain: { schema: { type: string } } }
  /metrics:
    get:
      summary: The pool's metrics, for Prometheus. Only a coordinator has them.
      responses:
        "200":
          description: Text format 0.0.4.
          content: { text/plain: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/openapi.yaml:
    get:
      summary: This document.
      security: []
      responses:
        "200":
          description: OpenAPI 3.1.
          content: { application/yaml: { schema: { type: string } } }
  /api/v1/session:
    post:
      summary: Trades the code of a sign-in link for the read token, once.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [code], properties: { code: { type: string } } }
      responses:
        "200":
          description: The code was good.
          content:
            application/json:
              schema: { type: object, required: [token], properties: { token: { type: string } } }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/invitation:
    get:
      summary: A fresh code, for a link that ends in `#code=CODE` and signs one more browser in.
      responses:
        "200":
          description: It works once.
          content:
            application/json:
              schema:
                type: object
                required: [code, minutes]
                properties:
                  code: { type: string }
                  minutes: { type: integer, description: How long it lasts. }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/status:
    get:
      summary: The workers, the runs under way and the latest that ended; at most 0.25 s old.
      responses:
        "200":
          description: The pool.
          content: { application/json: { schema: { $ref: "#/components/schemas/Status" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/events:
    get:
      summary: The status, at once and whenever it changes, up to four times a second.
      responses:
        "200":
          description: >-
            Server-sent events. `status` holds a Status. `trouble` holds an Error, while
            `seedbed dashboard` cannot list its runs. A comment comes after 5 quiet seconds.
          content: { text/event-stream: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/workers:
    get:
      summary: The workers.
      parameters:
        - name: state
          in: query
          explode: false
          schema: { type: array, items: { $ref: "#/components/schemas/WorkerState" } }
      responses:
        "200":
          description: In the order of their names.
          content:
            application/json:
              schema:
                type: object
                required: [workers]
                properties:
                  workers: { type: array, items: { $ref: "#/components/schemas/Worker" } }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/runs:
    get:
      summary: Runs without their tasks, newest first.
      parameters:
        - $ref: "#/components/parameters/State"
        - name: search
          in: query
          description: Part of a run's id, name or directory, in any case.
          schema: { type: string }
        - name: page_size
          in: query
          schema: { type: integer, minimum: 1, maximum: 1000, default: 100 }
        - $ref: "#/components/parameters/PageToken"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [runs, next_page_token]
                properties:
                  runs: { type: array, items: { $ref: "#/components/schemas/Run" } }
                  next_page_token: { type: string }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/runs/{run}:
    get:
      summary: The run record, with one page of the tasks that are in the given states.
      parameters:
        - $ref: "#/components/parameters/Run"
        - $ref: "#/components/parameters/State"
        - name: page_size
          in: query
          schema: { type: integer, minimum: 1, maximum: 10000, default: 10000 }
        - $ref: "#/components/parameters/PageToken"
      responses:
        "200":
          description: A filtered page may be short, and still not the last.
          content: { application/json: { schema: { $ref: "#/components/schemas/Run" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/runs/{run}/tasks/{task}:
    get:
      summary: One task.
      parameters:
        - $ref: "#/components/parameters/Run"
        - $ref: "#/components/parameters/Task"
      responses:
        "200":
          description: As in the run record.
          content: { application/json: { schema: { $ref: "#/components/schemas/Task" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/runs/{run}/tasks/{task}/log:
    get:
      summary: Part of a task's output. To follow it, ask again from `next_offset`.
      parameters:
        - $ref: "#/components/parameters/Run"
        - $ref: "#/components/parameters/Task"
        - name: stream
          in: query
          schema: { enum: [stdout, stderr], default: stdout }
        - name: node
          in: query
          description: The node's rank, for a seed that spans workers.
          schema: { type: integer, default: 0 }
        - $ref: "#/components/parameters/Offset"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200": { $ref: "#/components/responses/Excerpt" }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/runs/{run}/config:
    get:
      summary: A variant's config.yaml.
      parameters:
        - $ref: "#/components/parameters/Run"
        - { name: variant, in: query, description: By default the first., schema: { type: string } }
        - $ref: "#/components/parameters/Offset"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200": { $ref: "#/components/responses/Excerpt" }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/runs/{run}/plan:
    get:
      summary: The run's plan.json.
      parameters:
        - $ref: "#/components/parameters/Run"
        - $ref: "#/components/parameters/Offset"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200": { $ref: "#/components/responses/Excerpt" }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/runs/{run}/series:
    get:
      summary: Curves so far, thinned for plotting, of the first 1,000 seeds that have started.
      parameters:
        - $ref: "#/components/parameters/Run"
        - $ref: "#/components/parameters/Key"
      responses:
        "200":
          description: Without `key`, for up to four keys of most interest.
          content: { application/json: { schema: { $ref: "#/components/schemas/Series" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/runs/{run}/results:
    get:
      summary: The report, for a client that keeps asking. Each call reads for about a second.
      parameters:
        - $ref: "#/components/parameters/Run"
        - $ref: "#/components/parameters/Key"
        - $ref: "#/components/parameters/Reduce"
        - $ref: "#/components/parameters/Baseline"
        - name: show
          in: query
          description: >-
            The keys to give, the leading one first. Unlike `key`, it does not claim that they were
            chosen beforehand, so p values go on allowing for the run's other keys.
          schema: { type: array, maxItems: 32, items: { type: string } }
      responses:
        "200":
          description: How far the reading has got, and once it is complete the report.
          content: { application/json: { schema: { $ref: "#/components/schemas/Results" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/runs/{run}/report:
    get:
      summary: What `seedbed report --format json` prints.
      parameters:
        - $ref: "#/components/parameters/Run"
        - $ref: "#/components/parameters/Key"
        - $ref: "#/components/parameters/Reduce"
        - $ref: "#/components/parameters/Baseline"
      responses:
        "200":
          description: Statistics across seeds and between variants.
          content: { application/json: { schema: { $ref: "#/components/schemas/Report" } } }
        default: { $ref: "#/components/responses/Error" }

components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: The read token or the owner's. }

  parameters:
    Reduce:
      name: reduce
      in: query
      description: As --reduce, such as last or at-max:KEY. By default a stopping rule's, else last.
      schema: { type: string }
    Baseline: { name: baseline, in: query, description: As --baseline., schema: { type: string } }
    Run:
      name: run
      in: path
      required: true
      description: An id, a unique prefix of one, or `last`.
      schema: { type: string }
    Task:
      name: task
      in: path
      required: true
      description: A task's `id`.
      schema: { type: integer }
    State:
      name: state
      in: query
      explode: false
      schema: { type: array, items: { $ref: "#/components/schemas/State" } }
    PageToken:
      name: page_token
      in: query
      description: The `next_page_token` of the page before, which is empty on the last.
      schema: { type: string }
    Key:
      name: key
      in: query
      schema: { type: array, maxItems: 32, items: { type: string } }
    Offset:
      name: offset
      in: query
      description: In bytes, from the end if negative. An offset beyond the end starts again from 0.
      schema: { type: integer, default: 0 }
    Limit:
      name: limit
      in: query
      description: In bytes.
      schema: { type: integer, minimum: 4, maximum: 4194304, default: 262144 }

  responses:
    Error:
      description: The cause, and what to do.
      content:
        application/json:
          schema: { type: object, required: [error], properties: { error: { type: string } } }
    Excerpt:
      description: Part of a file. It ends on a whole character; what is not UTF-8 becomes U+FFFD.
      content:
        application/json:
          schema:
            type: object
            required: [path, exists, size, offset, next_offset, text]
            properties:
              path: { type: string }
              exists: { type: boolean }
              size: { type: integer }
              offset: { type: integer }
              next_offset: { type: integer }
              text: { type: string }

  schemas:
    State: { enum: [pending, running, succeeded, failed, cancelled] }
    WorkerState: { enum: [ready, draining, set_aside, disconnected, lost, stopped] }
    Time: { type: [string, "null"], format: date-time }
    Strings: { type: array, items: { type: string } }
    Number: { type: [number, "null"], description: Null where undefined or not finite. }
    Interval: { type: [array, "null"], items: { $ref: "#/components/schemas/Number" } }
    Direction: { enum: [higher, lower, null], description: Which way is better; null if not known. }

    Status:
      type: object
      required: [runs, workers, total_runs, version]
      properties:
        runs: { type: array, items: { $ref: "#/components/schemas/Run" } }
        workers: { type: array, items: { $ref: "#/components/schemas/Worker" } }
        total_runs: { type: integer }
        runs_under_way: { type: integer, description: These three count unlisted runs too. }
        seeds_running: { type: integer }
        seeds_waiting: { type: integer }
        version: { type: string }
    Resources:
      type: object
      required: [cpu_millis, gpu_millis, memory_bytes, gpu_memory_bytes]
      properties:
        cpu_millis: { type: integer }
        gpu_millis: { type: integer }
        memory_bytes: { type: integer }
        gpu_memory_bytes: { type: integer }
        packing_group: { type: string, description: Present under --num-gpus auto. }
    Run:
      type: object
      required: [schema_version, id, name, dir, state, counts, variants, tasks]
      properties:
        schema_version: { type: integer }
        id: { type: string }
        name: { type: string }
        dir: { type: string }
        state: { $ref: "#/components/schemas/State" }
        reason: { type: string, description: "Why it was stopped, or failed." }
        lacks_scores:
          type: boolean
          description: Present if `reason` is that no seed gave a value of the stopping rule's key.
        doubt:
          type: string
          description: Present if `state` and `counts` may be out of date, and says why.
        waiting_for: { type: string, description: Why its next seed has not started. }
        generation: { type: integer, description: How often it has been resumed. }
        paused: { type: boolean, description: It starts no seed until it is resumed. }
        priority: { type: integer, description: A run with a higher one starts its seeds first. }
        amendments:
          type: array
          description: The changes that people have made to it, oldest first.
          items:
            type: object
            properties:
              who: { type: string }
              made_at: { $ref: "#/components/schemas/Time" }
              what: { type: string }
              id: { type: string }
        created_at: { $ref: "#/components/schemas/Time" }
        ended_at: { $ref: "#/components/schemas/Time" }
        git:
          type: object
          properties: { commit: { type: string }, ref: { type: string }, dirty: { type: boolean } }
        counts:
          type: object
          description: Of its seeds.
          required: [pending, running, succeeded, failed, cancelled]
          properties:
            pending: { type: integer }
            running: { type: integer }
            succeeded: { type: integer }
            failed: { type: integer }
            cancelled: { type: integer }
        variants:
          type: array
          items:
            type: object
            properties:
              name: { type: string }
              dir: { type: string }
              group: { type: string }
              resources: { $ref: "#/components/schemas/Resources" }
              coordinates:
                type: array
                description: Its value on each axis.
                items:
                  type: object
                  properties: { axis: { type: string }, value: { type: string } }
        sources:
          type: array
          description: The runs that it follows, by --after or --each.
          items:
            type: object
            properties:
              id: { type: string }
              name: { type: string }
              dir: { type: string }
              each: { type: boolean }
              awaited: { type: boolean, description: Its end has yet to be seen. }
              doubt: { type: string, description: "Why it may never be, or what this run lacks of it." }
        monitor_keys: { $ref: "#/components/schemas/Strings" }
        metrics_from: { $ref: "#/components/schemas/Strings" }
        step_key: { type: string }
        metric_patterns: { $ref: "#/components/schemas/Strings" }
        wandb_dirs: { $ref: "#/components/schemas/Strings" }
        stopping_rule: { $ref: "#/components/schemas/StoppingRule" }
        verdicts: { type: array, items: { $ref: "#/components/schemas/Verdict" } }
        warnings: { $ref: "#/components/schemas/Strings" }
        by: { type: string, description: The axis whose values are different problems. }
        paired: { type: boolean, description: Tests go by each seed's difference. }
        batches: { type: integer, description: "1, and one more each time that seeds were added." }
        tasks: { type: array, items: { $ref: "#/components/schemas/Task" } }
        next_page_token: { type: string, description: Only where its tasks were asked for. }
    StoppingRule:
      type: object
      description: Under --until-decided, --until-best or --until-ci.
      properties:
        until_decided: { type: boolean }
        until_best: { type: boolean }
        confirm_seeds: { type: integer, description: The fresh seeds that measure a winner. }
        test: { type: string, description: means or ranks; empty is means. }
        ci_width: { type: number, description: 0 for no target. }
        max_seeds: { type: integer }
        baseline: { type: string }
        alpha: { type: number }
        margin: { type: number, description: 0 for no equivalence test. }
        key: { type: string }
        reduce: { type: string }
        minimize: { type: boolean }
        direction_assumed: { type: boolean, description: Nothing said which way is better. }
    Verdict:
      type: object
      description: What a stopping rule concluded about one variant.
      required: [variant, baseline, result, seeds, explanation]
      properties:
        variant: { type: string }
        baseline: { type: string }
        result: { type: string }
        seeds: { type: integer }
        explanation: { type: string }
        diff: { $ref: "#/components/schemas/Number" }
        diff_low: { $ref: "#/components/schemas/Number" }
        diff_high: { $ref: "#/components/schemas/Number" }
        within: { type: string, description: The problem that both variants ran on. }
        mean: { type: number, description: "Under --until-ci, and of a winner's fresh seeds." }
        mean_low: { type: number }
        mean_high: { type: number }
        raced_seeds: { type: integer, description: How many seeds it ran in a race. }
        p_better: { type: number, description: Under --test ranks. }
        p_better_low: { type: number }
        p_better_high: { type: number }
    Task:
      type: object
      required: [id, name, kind, variant, state, dir, command, waiting_for, attempts]
      properties:
        id: { type: integer }
        name: { type: string }
        kind: { enum: [train, monitor] }
        variant: { type: string }
        seed: { type: integer }
        index: { type: integer }
        state: { $ref: "#/components/schemas/State" }
        dir: { type: string }
        command: { $ref: "#/components/schemas/Strings" }
        waiting_for: { type: string }
        attempts: { type: array, items: { $ref: "#/components/schemas/Attempt" } }
        superseded_dir: { type: string, description: Has what it wrote before it was last redone. }
        stdout_path: { type: string }
        stderr_path: { type: string }
        source:
          type: object
          description: The seed that it follows, under --each.
          properties:
            seed: { type: integer }
            dir: { type: string }
            checkpoint: { type: string }
            checkpoint_saved_at: { $ref: "#/components/schemas/Time" }
            ended_at: { $ref: "#/components/schemas/Time" }
    Attempt:
      type: object
      required: [number, worker, gpus, outcome, reason, started_at, wall_time_s]
      properties:
        number: { type: integer }
        worker: { type: string }
        gpus: { $ref: "#/components/schemas/Strings" }
        outcome: { enum: [null, succeeded, failed, cancelled, timed_out, lost] }
        exit_code: { type: integer }
        signal: { type: integer }
        reason: { type: string }
        started_at: { $ref: "#/components/schemas/Time" }
        ended_at: { $ref: "#/components/schemas/Time" }
        wall_time_s: { type: number }
        cpu_time_s: { type: number }
        peak_rss_bytes: { type: integer }
        peak_gpu_memory_bytes: { type: integer }
        mean_gpu_utilization_percent: { type: number }
        stderr_tail: { $ref: "#/components/schemas/Strings" }
        pid: { type: integer }
        port: { type: integer }
        cpus: { type: string, description: The CPUs that --pin gave it. }
        checkpoint: { type: string }
        superseded: { type: boolean, description: Present if the seed was redone after it. }
        workers: { $ref: "#/components/schemas/Strings" }
        warnings: { $ref: "#/components/schemas/Strings" }
        gpu_models: { $ref: "#/components/schemas/Strings" }
        gpu_driver: { type: string }
        gpu_capacity_bytes: { type: integer, description: What processes can have of its GPUs. }
        held: { $ref: "#/components/schemas/Resources" }
        workspace_dir: { type: string, description: "Its folder, if it ran in a workspace." }
        out_of_gpu_memory: { type: boolean }
        shared_gpu: { type: boolean, description: Under --num-gpus auto it had company. }
        packings: { type: array, items: { $ref: "#/components/schemas/Packing" } }
        stdout_offset: { type: integer, description: Where its output starts; absent for 0. }
        stderr_offset: { type: integer }
        packages: { type: string, description: Names a Python and its packages' versions. }
        code:
          type: object
          description: Absent where it was not recorded.
          required: [commit, dirty, id]
          properties:
            commit: { type: string, description: Empty outside a git repository. }
            dirty: { type: boolean }
            id: { type: string, description: Shared by attempts that ran the same code. }
    Worker:
      type: object
      required: [name, state, reason, machine, holders]
      properties:
        name: { type: string }
        state: { $ref: "#/components/schemas/WorkerState" }
        reason: { type: string }
        changed_at: { $ref: "#/components/schemas/Time" }
        machine:
          type: object
          properties:
            name: { type: string }
            host: { type: string }
            address: { type: string }
            version: { type: string }
            cpu_millis: { type: integer }
            memory_bytes: { type: integer }
            gpus: { type: array, items: { $ref: "#/components/schemas/Gpu" } }
            labels: { type: object, additionalProperties: { type: string } }
            allocation: { type: string, description: The Slurm job that it runs in. }
            ends_at: { $ref: "#/components/schemas/Time" }
            warning: { type: string }
            workspace:
              type: boolean
              description: Present if it does not see run directories, so that files travel.
            guest:
              type: boolean
              description: Present if it gets no monitor, and only the variables that --env names.
            monitors_only: { type: boolean, description: Present if it takes no seeds. }
            outdated: { type: boolean, description: Present if it lacks flags such as --activate. }
            warning_is_routine:
              type: boolean
              description: Present if `warning` says only what is usual for a machine with no GPU.
            declared_gpus: { type: integer, description: What --gpus or --local-gpus said. }
        used: { $ref: "#/components/schemas/Resources" }
        holders:
          type: array
          items:
            type: object
            properties:
              run_id: { type: string }
              task: { type: integer }
              task_name: { type: string }
              kind: { type: string, enum: [train, monitor] }
              resources: { $ref: "#/components/schemas/Resources" }
              gpus: { $ref: "#/components/schemas/Strings" }
    Gpu:
      type: object
      properties:
        name: { type: string }
        model: { type: string }
        memory_bytes: { type: integer, description: 0 where unknown. }
        free_memory_bytes: { type: integer }
        utilization_percent: { type: integer }
        locked_by: { type: string, description: Another pool that holds it. }
        uuid: { type: string }
        index: { type: string, description: The driver's number for it at present. }
        reserved_memory_bytes: { type: integer, description: What the driver keeps. }
        exclusive: { type: boolean, description: It admits one process. }
        mig: { type: boolean }
        packing: { $ref: "#/components/schemas/Packing" }
    Packing:
      type: object
      description: How many seeds of a run under --num-gpus auto one card may hold, and why.
      properties:
        group: { type: string }
        gpu: { type: string }
        seeds: { type: integer }
        cause: { type: string }
        needed: { type: integer }
        available: { type: integer }
        gain: { type: number, description: "Its progress, over that with one seed fewer." }
        decided_at: { $ref: "#/components/schemas/Time" }

    Results:
      type: object
      required: [complete, seeds_read, seeds_to_read]
      properties:
        complete: { type: boolean, description: "If false, ask again to have more seeds read." }
        seeds_read: { type: integer }
        seeds_to_read: { type: integer }
        keys:
          description: Those that `report` has. Unless some are asked for, up to four that lead.
          $ref: "#/components/schemas/Strings"
        report: { $ref: "#/components/schemas/Report" }
    Series:
      type: object
      required: [complete, all_keys, keys, seeds, variants]
      properties:
        complete: { type: boolean, description: "If false, ask again to have more seeds read." }
        seeds_read: { type: integer }
        seeds_to_read: { type: integer }
        all_keys: { $ref: "#/components/schemas/Strings" }
        keys: { $ref: "#/components/schemas/Strings" }
        seeds:
          type: array
          items:
            type: object
            required: [task, step, latest, progress]
            properties:
              task: { type: integer }
              step: { type: [integer, "null"] }
              latest: { type: object, additionalProperties: { $ref: "#/components/schemas/Number" } }
              not_finite:
                type: object
                description: For `keys`, scores and losses, the first step that was NaN or infinite.
                additionalProperties: { type: integer }
              progress:
                type: [object, "null"]
                description: A running seed's last tqdm bar.
                properties:
                  label: { type: string }
                  percent: { type: integer }
                  count: { type: string }
                  time_left: { type: string }
        variants: { type: array, items: { $ref: "#/components/schemas/VariantMetrics" } }
    VariantMetrics:
      type: object
      required: [name, metrics]
      properties:
        name: { type: string }
        coordinates: { type: object, additionalProperties: { type: string } }
        method: { type: string, description: Only in a report that has problems. }
        problem: { type: string }
        metrics: { type: object, additionalProperties: { $ref: "#/components/schemas/Metric" } }
    Metric:
      type: object
      required: [n, n_expected, values, mean, std, ci95, median, iqm]
      properties:
        n: { type: integer }
        n_expected: { type: integer }
        values: { type: array, items: { type: number } }
        seeds: { $ref: "#/components/schemas/Strings" }
        mean: { $ref: "#/components/schemas/Number" }
        std: { $ref: "#/components/schemas/Number" }
        sem: { $ref: "#/components/schemas/Number" }
        ci95: { $ref: "#/components/schemas/Interval" }
        median: { $ref: "#/components/schemas/Number" }
        iqm: { $ref: "#/components/schemas/Number" }
        better: { $ref: "#/components/schemas/Direction" }
        best:
          type: boolean
          description: >-
            Among the variants on its problem; the highest, where no direction is known. Without
            problems it is given only in Results, as `better` always is.
        curves:
          type: object
          description: Only in a Series.
          properties:
            step_key: { type: string }
            t95: { type: [number, "null"], description: The band's reach in standard errors. }
            seeds:
              type: array
              items:
                type: object
                properties:
                  name: { type: string }
                  state: { type: [string, "null"] }
                  in_band: { type: boolean }
                  not_finite_at: { type: [integer, "null"], description: The first such step. }
                  points:
                    type: array
                    description: Pairs of a step and a value.
                    items: { type: array, items: { $ref: "#/components/schemas/Number" } }
                  means:
                    type: array
                    description: Where `points` was thinned, the means of equal stretches.
                    items: { type: array, items: { $ref: "#/components/schemas/Number" } }
            band:
              type: array
              items:
                type: object
                properties:
                  step: { type: integer }
                  n: { type: integer }
                  mean: { $ref: "#/components/schemas/Number" }
                  ci95: { $ref: "#/components/schemas/Interval" }
    Report:
      type: object
      required: [schema_version, reduce, variants, comparisons, left_out, warnings]
      properties:
        schema_version: { type: integer }
        reduce: { type: string }
        keys_were_named:
          type: boolean
          description: Only in Results. If so verdicts rest on p_adjusted, else on p_adjusted_all.
        variants: { type: array, items: { $ref: "#/components/schemas/VariantMetrics" } }
        comparisons: { type: array, items: { $ref: "#/components/schemas/Comparison" } }
        paired: { type: boolean }
        suite: { $ref: "#/components/schemas/Suite" }
        grid: { $ref: "#/components/schemas/Grid" }
        notes: { $ref: "#/components/schemas/Strings" }
        stopping: { $ref: "#/components/schemas/Strings" }
        race: { type: array, items: { $ref: "#/components/schemas/Verdict" } }
        seed_correlation: { type: number, description: Present only if it suggests --paired. }
        left_out:
          type: array
          items:
            type: object
            properties:
              variant: { type: string }
              name: { type: string }
              seed: { type: integer }
              state: { $ref: "#/components/schemas/State" }
        warnings: { $ref: "#/components/schemas/Strings" }
    Comparison:
      type: object
      required: [key, variant, baseline, diff, p_value, p_adjusted, verdict]
      properties:
        key: { type: string }
        variant: { type: string }
        baseline: { type: string }
        within: { type: [string, "null"] }
        minimize: { type: boolean }
        better: { $ref: "#/components/schemas/Direction" }
        diff: { $ref: "#/components/schemas/Number" }
        ci95: { $ref: "#/components/schemas/Interval" }
        t: { $ref: "#/components/schemas/Number" }
        df: { $ref: "#/components/schemas/Number" }
        p_value: { $ref: "#/components/schemas/Number" }
        p_adjusted: { $ref: "#/components/schemas/Number" }
        p_adjusted_all: { $ref: "#/components/schemas/Number" }
        p_paired: { $ref: "#/components/schemas/Number" }
        p_permutation: { $ref: "#/components/schemas/Number" }
        probability_of_improvement: { $ref: "#/components/schemas/Number" }
        probability_of_improvement_all: { $ref: "#/components/schemas/Number" }
        seeds_needed: { type: [integer, "null"] }
        significant: { type: boolean }
        sequential_result: { type: [string, "null"] }
        verdict: { type: string }
    Suite:
      type: object
      description: The first key across problems.
      required: [by, key, better, problems, missing, methods, comparisons]
      properties:
        by: { type: string }
        key: { type: string }
        better: { $ref: "#/components/schemas/Direction" }
        problems: { $ref: "#/components/schemas/Strings" }
        missing:
          type: array
          items:
            type: object
            properties: { method: { type: string }, problem: { type: string } }
        methods:
          type: array
          items:
            type: object
            properties:
              name: { type: string }
              iqm: { $ref: "#/components/schemas/Estimate" }
              mean: { $ref: "#/components/schemas/Estimate" }
              median: { $ref: "#/components/schemas/Estimate" }
              optimality_gap: { $ref: "#/components/schemas/Estimate" }
              profile:
                type: [array, "null"]
                items:
                  type: object
                  properties:
                    threshold: { type: number }
                    value: { type: number }
                    ci95: { $ref: "#/components/schemas/Interval" }
        comparisons:
          type: array
          items:
            type: object
            properties:
              variant: { type: string }
              baseline: { type: string }
              probability_of_improvement: { $ref: "#/components/schemas/Estimate" }
              iqm_difference: { $ref: "#/components/schemas/Estimate" }
              wins: { type: integer }
              losses: { type: integer }
              verdict: { type: string }
    Estimate:
      type: [object, "null"]
      description: Null where it needs a common scale, which only `report --normalize` has.
      required: [value, ci95, interval]
      properties:
        value: { $ref: "#/components/schemas/Number" }
        ci95: { $ref: "#/components/schemas/Interval" }
        interval: { enum: [expanded, percentile, null], description: Which kind `ci95` is. }
        ci95_expanded: { $ref: "#/components/schemas/Interval" }
    Grid:
      type: object
      description: The first key over several axes, none of which has problems.
      required: [key, ranking, effects]
      properties:
        key: { type: string }
        ranking: { $ref: "#/components/schemas/Strings" }
        effects:
          type: array
          items:
            type: object
            properties:
              axis: { type: string }
              settings: { type: integer, description: Those of the other axes that count. }
              values:
                type: array
                items:
                  type: object
                  properties:
                    value: { type: string }
                    mean: { $ref: "#/components/schemas/Number" }
                    diff: { $ref: "#/components/schemas/Number" }
                    ci95: { $ref: "#/components/schemas/Interval" }
