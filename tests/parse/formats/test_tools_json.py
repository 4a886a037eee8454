"""The tools that save JSON: their units, their aggregates, and how they write a failure."""

import json

import pytest

from tests.parse.reads import SAMPLES, clean, read
from tests.support import load_text


def changed(name, **keys):
    return json.dumps(json.loads(SAMPLES[name]) | keys) + "\n"


class TestOpperf:
    @pytest.mark.parametrize("name", ["opperf.json", "opperf.md"])
    def test_times_are_in_ms_and_memory_in_kb(self, name):
        found = clean(SAMPLES[name])
        assert found.of("time", "data") == {
            "relu backward [1024, 1024]": [0.0005],
            "relu forward [1024, 1024]": [0.00025],
        }
        assert found.of("max_storage_mem_alloc") == {"relu": [2097152], "identity": [20]}
        assert not any(metric.exact for metric in found.parsed.parts[0].metrics)

    def test_a_printed_dictionary_with_the_early_name_for_memory(self):
        found = clean(
            "[{'add': [{'avg_time_mem_alloc_cpu/0': 1.5, 'avg_time_forward_broadcast_add': 4.0,\n"
            "  'inputs': {'lhs': (3,), 'rhs': '<NDArray 5x5 @cpu(0)>', 'keep': True}}]}]"
        )
        assert found.of("time", "lhs", "keep") == {"add forward [3] True": [0.004]}
        assert found.of("max_storage_mem_alloc") == {"add": [1500]}

    def test_the_gpus_memory_is_not_pooled_with_pinned_memory(self):
        record = {"inputs": {}, "max_storage_mem_alloc_cpu": 1, "max_storage_mem_alloc_gpu/0": 2}
        found = clean(json.dumps({"add": [record]}))
        assert found.of("max_storage_mem_alloc") == {"add": [2000]}
        assert {row.case.device for row in found.rows} == {"cuda"}

    def test_a_wall_time_has_a_unit_only_beside_percentiles(self):
        record = {"inputs": {}, "avg_time_add": 2}
        doubtful = read(json.dumps({"add": [record]}))
        assert doubtful.metrics == {"avg_time": ("", "lower")}
        assert "seconds for all runs" in doubtful.warnings[0]
        sure = clean(json.dumps({"add": [record | {"p50_time_add": 1}]}))
        assert (sure.of("time"), sure.of("p50_time")) == ({"add": [0.002]}, {"add": [0.001]})


class TestNvbench:
    def test_an_exception_is_a_failure_and_a_skip_is_not(self):
        assert clean(SAMPLES["nvbench.json"]).of("time", "Elements") == {
            "copy 1024": [2e-5],
            "copy 3": ["skipped: Not a power of two."],
            "copy 4096": ["failed: Unexpected error: bad_alloc"],
        }

    def test_spreads_words_and_the_cost_of_measuring_are_no_results(self):
        rows = clean(SAMPLES["nvbench.json"]).rows
        assert {row.metric: row.value for row in rows if row.case.device == "GPU B"} == {
            "time": 2e-5,
            "nv/cold/time/cpu/mean": 3e-5,
            "bandwidth": 4e8,
        }

    def test_the_layout_of_2021_gives_the_same_case(self):
        state = {
            "device": 1,
            "axis_values": {"Elements": {"type": "int64", "value": "1024"}},
            "summaries": {"Average GPU Time (Cold)": {"value": {"value": "2e-05"}}},
        }
        old = changed("nvbench.json", benchmarks=[{"name": "copy", "states": {"Device=1": state}}])
        assert clean(old).rows == [clean(SAMPLES["nvbench.json"]).rows[1]]


class TestGoogleBenchmark:
    @pytest.mark.parametrize("kind", ["json", "csv", "txt"])
    def test_samples_are_read_and_aggregates_are_not(self, kind):
        found = clean(SAMPLES[f"google-benchmark.{kind}"])
        assert found.of("time", "arg0", "n") == {
            "BM_copy 64": [1e-8, 1.2e-8],
            "BM_gemm<int, float> 4": [0.002],
            "BM_large": ["failed: out of memory"],
            "BM_peer": ["skipped: one GPU"],
        }
        assert found.of("bandwidth") == {"BM_copy": [2**31, 2**31]}
        assert found.of("tiles") == {"BM_copy": [1500, 1500]}
        assert set(found.metrics) == {"time", "cpu_time", "bandwidth", "tiles"}

    @staticmethod
    def file(**times):
        rows = [
            {"name": name, "iterations": 1, "real_time": time, "cpu_time": 1, "time_unit": "s"}
            for name, time in times.items()
        ]
        return changed("google-benchmark.json", benchmarks=rows)

    def test_in_2018_only_the_name_marks_an_aggregate(self):
        found = clean(self.file(a=1, a_mean=2, a_stddev=3, reduce_mean=4))
        assert found.of("time") == {"a": [1], "reduce_mean": [4]}

    def test_without_samples_the_median_stands_for_them(self):
        assert clean(self.file(a_mean=2, a_median=1.5, a_stddev=3)).of("time") == {"a": [1.5]}

    def test_repetitions_are_one_run_and_two_launches_are_two(self, tmp_path):
        for name in ("google-benchmark.json", "google-benchmark.txt"):
            assert len(load_text(tmp_path, SAMPLES[name]).measurements["run"].unique()) == 1
            assert len(load_text(tmp_path, SAMPLES[name] * 2).measurements["run"].unique()) == 2

    def test_a_crash_leaves_the_rows_before_it(self):
        text = SAMPLES["google-benchmark.json"]
        found = read(text[: text.index(',\n    {"name": "BM_copy/64_mean"')])
        assert found.of("time") == {"BM_copy": [1e-8, 1.2e-8]}
        assert found.has_error(7, "cut off")

    def test_a_spreadsheets_copy_of_the_csv(self):
        text = SAMPLES["google-benchmark.csv"]
        header, _, rows = text.replace("int, ", "int ").partition(',"tiles"\n')
        saved = f"{header.upper()},tiles\n,,,\n{rows}".replace(",", ";").replace(".", ",")
        assert [row[1:] for row in clean(saved).rows] == [row[1:] for row in clean(text).rows]

    def test_counters_in_columns(self):
        found = clean(
            "Benchmark   Time      CPU   Iterations items_per_second\n"
            "BM_a     2.00 ms  0.000 ms           7           1.5M/s\n"
        )
        assert [(row.metric, row.value) for row in found.rows] == [
            ("time", 0.002),
            ("throughput", 1.5e6),
        ]


class TestPytestBenchmark:
    def test_samples_or_else_the_median_are_not_divided_again(self):
        assert clean(SAMPLES["pytest-benchmark.json"]).of("time", "in", "n") == {
            "test_sum test_a.py 10": [0.001, 0.002, 0.006],
            "test_sum test_b.py 10": [0.25],
        }

    def test_an_objects_address_does_not_keep_cases_from_matching(self):
        text = SAMPLES["pytest-benchmark.json"]
        first, second = (
            clean(text.replace('{"n": 10}', f'{{"f": "<function f at {address}>"}}'))
            for address in ("0x7f01", "0x7f02")
        )
        assert first.rows == second.rows

    def test_the_printed_table_gives_medians(self):
        found = clean(
            "--- benchmark: 1 tests ---\nName (time in us)   Min         Median      Rounds\n"
            "test_a[8]           1.5 (1.0)   2.5 (1.0)   7\n"
        )
        assert found.of("time") == {"test_a[8]": [2.5e-6]}


class TestVllm:
    @pytest.mark.parametrize("name", ["vllm-bench.json", "vllm-bench.txt"])
    def test_saved_and_printed_give_one_case(self, name):
        rows = clean(SAMPLES[name]).rows
        assert {row.metric: row.value for row in rows} == {
            **{"duration": 200, "request_throughput": 0.5, "throughput": 50},
            **{"mean_ttft": 0.125, "p99_itl": 0.0125, "accuracy": "ok"},
        }
        assert {(row.case.subject, row.case.params) for row in rows} == {
            ("org/model", '{"max_concurrency": 8, "num_prompts": 100, "request_rate": "inf"}')
        }

    def test_lost_requests_fail_the_check(self):
        found = clean(changed("vllm-bench.json", completed=90))
        assert found.of("accuracy") == {"org/model": ["failed: only 90 requests succeeded"]}

    def test_zeros_are_failures(self):
        none = clean(changed("vllm-bench.json", completed=0, output_throughput=0))
        assert none.of("throughput") == {"org/model": ["failed: no request succeeded"]}
        unstreamed = clean(changed("vllm-bench.json", p99_itl_ms=0))
        assert unstreamed.of("p99_itl")["org/model"][0].startswith("failed")

    def test_appended_results_are_runs_unless_their_load_differs(self, tmp_path):
        same = SAMPLES["vllm-bench.json"] + changed("vllm-bench.json", output_throughput=51)
        assert len(load_text(tmp_path, same).measurements["run"].unique()) == 2
        found = read(same + changed("vllm-bench.json", total_input_tokens=90000))
        assert found.of("throughput", "load") == {"org/model": [50, 51], "org/model 2": [50]}

    def test_a_rate_of_one_digit_is_worked_out(self):
        text = SAMPLES["vllm-bench.txt"].replace("200.00", "2100.00").replace(" 0.50", " 0.05")
        assert clean(text).of("request_throughput") == {"org/model": [pytest.approx(100 / 2100)]}


class TestBenchmarkDatabase:
    @staticmethod
    def record(benchmark="TorchInductor", batch_size=8, **metric):
        about = {"name": benchmark, "extra_info": {"batch_size": batch_size}}
        return json.dumps({"benchmark": about, "model": {"name": "a"}, "metric": metric})

    def test_units_come_from_the_record_or_the_name(self):
        found = clean(SAMPLES["pytorch-benchmark-db.json"])
        assert found.of("latency", "dtype", "args.batch") == {
            "alpha inference bf16 8": [12.5e-6, 13.5e-6]
        }
        assert found.of("weights") == {"beta": [2e6]}
        assert len(found.rows) == 3

    def test_a_time_without_a_unit_is_kept_as_written(self):
        found = read(self.record("ops", name="latency", benchmark_values=[3]))
        assert (found.of("latency"), found.metrics["latency"]) == ({"a": [3]}, ("", "lower"))
        assert "no unit" in found.warnings[0]

    def test_inductors_records_read_as_its_csv_does(self):
        good = self.record(name="abs_latency", benchmark_values=[12.5])
        crashed = self.record(batch_size=0, name="abs_latency", benchmark_values=[0])
        check = self.record(name="accuracy", extra_info={"benchmark_values": ["fail_accuracy"]})
        found = clean(f"[[{good}], {crashed}, {check}]")
        assert found.of("time")["a"][0] == 0.0125
        assert found.of("time")["a"][1].startswith("failed")
        assert found.of("accuracy") == {"a": ["failed: fail_accuracy"]}

    def test_infinity_is_a_failure(self):
        found = clean(self.record("vLLM", name="ttft_ms", benchmark_values=["inf"]))
        assert found.of("ttft") == {"a": ["failed: the value is inf"]}
