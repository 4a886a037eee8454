# Released names. Add to these lists; never remove or rename. `=` marks an optional argument.
python:
  benchloom: WORKFLOW BenchloomError bench checked_config compare read
  benchloom.read: path
  benchloom.compare: measurements baseline= threshold=
  benchloom.parse.plugin: BenchloomError Case Document Format Metric Reading encode_params
  benchloom.parse.plugin.Case: subject kind= phase= params= device= method= run=
  benchloom.parse.plugin.Format: name description recognise read order= streaming= own_lines=
  benchloom.parse.plugin.Metric: name unit= better= exact=
  benchloom.bench: variants inputs= params= name= threshold= progress= settings
commands:
  read: --format --column --decimal --pattern --skip --csv --explain
  compare: --format --column --decimal --pattern --skip --baseline --threshold --metric --select --fail-on
    --unreplicated-threshold --markdown --json --html
  doctor: ''
  clean: ''
  formats: ''
  init: --bare --ci
  sync: --branch
  post: --status
  run: --verbose
  accept: --because --select --metric --removed
  diff: --with --configfile --workflow-profile --retry --threshold --metric --select --fail-on
    --unreplicated-threshold --markdown --json --html
  bisect: --package --configfile --workflow-profile --retry --threshold --metric --select --fail-on
    --unreplicated-threshold --markdown --json --html
  time: -p --param -n --name -w --warmup -r --runs --timeout --save --threshold --metric --select
    --fail-on --unreplicated-threshold --markdown --json --html
  profile: --step --steps --whole --timeout --save --markdown --json --html
config.yaml:
  benchmark: budget build check compile_cache cuda_graphs data device enabled flush_l2 fork max min phases
    precision profile race rates repository revision runs seed speedup tf32 threads timeout timing
    tolerance variants version warmup watch workloads
  workload: asv command file gpus kernels output params patterns phases pytest ready regex script
    select server skip timed timeout version warmup watch
  variant: args backend command compile dynamic env file fullgraph function mode options python ref
    tf32 with
  top: account benchmarks cpus device fail_on gate gpu_model measure memory_mb metrics minutes
    partition raw results retry revisions select slurm studies threshold unreplicated_threshold
study.yaml:
  top: accepted at_most baseline because better columns credit decimal exact flaky format header interleaved
    interrupted latency_limit layout load metric metrics name note open_for params pattern patterns regex renamed repeats_are_runs
    repository revision role select skip subject threshold title to unit variant_param version
words:
  rules: aggregate gate all chart index consolidate parse run
  verdicts: better worse changed same inconclusive unreplicated added removed broke fixed failing
  formats: aiperf asv bare-values benchloom-kernels benchloom-run cuda-binary cupy-benchmark
    cutlass-profiler dynamo flash-attention flashinfer github-action-benchmark google-benchmark
    hf-trainer hyperfine kernelbench kineto-trace liger llama-bench megatron mlperf named-values
    nccl-tests ncu-csv ncu-text nsys-sqlite nsys-stats nvbandwidth nvbench nvbench-markdown nvprof
    operator-benchmark opperf patterns proton ptxas-log pytest-benchmark pytorch-benchmark-db
    rocprof sentences table test-backend-ops timeit torch-compare torch-profiler-table torchtitan
    triton-perf-report trtexec vllm-bench xla-trace
  json: version baseline answers gate overview comparisons changes problems breakdown cause_changes
    efficiency winners kernel_changes lines capacity
columns:
  measurements: study revision variant run repeat:int device method subject kind phase params metric
    value:float unit better exact:bool status detail source line:int format
  runs: study revision variant run source format time host device driver versions commit command
    superseded:bool baseline cautions details noun copies:int
  problems: source line:int severity message kind remedies
  summary: study revision variant device method subject kind phase params metric unit better
    exact:bool status detail runs:int failed_runs:int samples:int value:float min:float max:float
    spread:float uneven:bool
  comparisons: study revision device baseline baseline_revision candidate subject kind phase params
    metric unit better baseline_value:float candidate_value:float baseline_runs:int
    candidate_runs:int ratio:float ratio_low:float ratio_high:float q_value:float basis verdict
    runs_needed:int caveat gap:float since last_good suspects threshold:float because accepted_since
    accepted_from:float
  overview: study revision device baseline baseline_revision candidate kind phase metric cases:int
    ratio:float ratio_low:float ratio_high:float better:int worse:int changed:int same:int
    inconclusive:int unreplicated:int added:int removed:int broke:int fixed:int failing:int
  changes: study variant device subject kind phase params metric unit better revision
    previous_revision before:float after:float ratio:float ratio_low:float ratio_high:float
    q_value:float verdict event:int also_changed suspects because
  timeline: study variant device kind phase metric revision position:int cases:int ratio:float
  attribution: study revision device baseline candidate subject kind phase params metric
    baseline_value:float candidate_value:float baseline_calls:float candidate_calls:float
    change:float from_calls:float from_each_call:float rank:int overlaps:bool presence steps:int
  history: study variant device subject kind phase params metric unit revision position:int status
    value:float
  samples: study revision variant run device method subject kind phase params metric value:float
    unit status detail source line:int position:int
  operators: study revision variant device method subject kind phase params measure host_time:float
    device_time:float host_bound:bool
  differences: study revision device baseline baseline_revision candidate metric what before after
  breakdown: study revision variant device method phase params rank:int gpu scope cause
    seconds:float share:float subject subject_seconds:float next_subject hidden:float whole:float
    idle_share:float steps:int kernels:float median_kernel:float earlier:float file line:int
    function code line_seconds:float function_seconds:float module module_seconds:float marker
    plain_step:float profiled_step:float world_size:int collectives:int matched:int
  cause_changes: study revision device baseline candidate phase params scope cause subject
    baseline_seconds:float candidate_seconds:float change:float file line:int function code
    line_change:float baseline_whole:float candidate_whole:float
  efficiency: study revision variant device method phase params cause subject dtype shapes
    calls:float seconds:float rate:float unit best_rate:float saving:float peak_rate:float
  spans: study revision variant device method phase params rank:int gpu step:int lane cause subject
    start:float seconds:float
  lines: study revision variant device method phase params rank:int gpu file line:int function code
    cause seconds:float share:float
  frames: study revision variant device method phase params rank:int gpu node:int depth:int file
    line:int function code cause seconds:float baseline_seconds:float change:float
  winners: study revision device subject kind phase params metric unit better winner runner_up
    value:float ratio:float tied basis undecided
  capacity: study revision variant device subject phase params metric at_most:float load_param
    load:float latency:float latency_max:float throughput:float throughput_metric throughput_unit
    lighter_misses:int next_load:float next_latency:float
  operator_changes: study revision device baseline candidate subject kind phase params metric
    baseline_value:float change:float from_calls:float from_each_call:float overlaps:bool presence
    ranks:int per_step:bool baseline_whole:float candidate_whole:float
  roofline: study revision variant device method subject kind phase params flop_rate:float
    bandwidth:float intensity:float peak_flop_rate:float peak_bandwidth:float
  totals: study revision variant device method phase params kind metric statistic cases:int
    value:float
  listings: fingerprint:float packed
  kernel_changes: study revision device baseline baseline_revision candidate subject kind phase
    params verdict concerns caveat since previous_subject rank:int baseline_instructions
    candidate_instructions
