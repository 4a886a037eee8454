"""The tools that print tables: their units, their aggregates, and how they show a failure."""

import pytest

from tests.parse.reads import SAMPLES, clean, read
from tests.support import load_files, load_text

NCCL = SAMPLES["nccl-tests.log"]
LARGE = "all_reduce out-of-place 1000000000"


def variants(study):
    return set(study.measurements["variant"])


class TestNccl:
    def test_both_halves_are_read(self):
        found = clean(NCCL)
        assert found.of("time", "size") == {
            "all_reduce out-of-place 80": [20e-6],
            "all_reduce in-place 80": [16e-6],
            LARGE: [0.01],
            "all_reduce in-place 1000000000": [0.008],
        }
        assert found.of("bandwidth", "size")[LARGE] == [150e9]
        assert found.of("algbw", "size")[LARGE] == [100e9]
        assert {row.case.device for row in found.rows} == {"GPU A"}

    def test_a_bandwidth_that_was_rounded_away_is_worked_out(self):
        # 80 B in 20 µs, times 2(n − 1)/n for four ranks.
        assert clean(NCCL).of("bandwidth", "size")["all_reduce out-of-place 80"] == [6e6]

    def test_wrong_values_fail_the_check_of_their_own_half(self):
        found = clean(NCCL.replace("150.00      0", "150.00     12").replace("0 OK", "12 FAILED"))
        checks = found.of("accuracy", "size")
        assert checks.pop(LARGE) == ["failed: 12 wrong values"]
        assert list(checks.values()) == [["ok"]] * 3

    def test_unchecked_is_not_passed(self):
        assert clean(NCCL.replace("      0", "    N/A")).of("accuracy") == {}

    def test_the_old_layout_with_a_blank_redop_takes_the_collective_from_the_name(self):
        found = clean(
            "#  size  count   type  redop  time  algbw  busbw  error  time  algbw  busbw  error\n"
            "#   (B)  (elements)           (us) (GB/s) (GB/s)         (us) (GB/s) (GB/s)\n"
            "  4000000  1000  float       100.0  40.00  35.00  0e+00  1e+03  4.00   3.50    N/A\n"
            "# Out of bounds values : 0 OK\n",
            "alltoall-8gpu.log",
        )
        assert found.of("time") == {"alltoall out-of-place": [1e-4], "alltoall in-place": [1e-3]}

    def test_a_log_line_within_a_row(self):
        broken = NCCL.replace("   8000.0", "node1:4100:4100 [0] NCCL INFO Launch mode\n   8000.0")
        assert clean(broken).rows == clean(NCCL).rows

    def test_a_run_without_its_footer_was_cut_short(self):
        found = read(NCCL[: NCCL.index("# Out of")])
        assert found.has_error(13, "cut off")
        assert found.of("time", "size")[LARGE] == [0.01]

    def test_two_tables_are_two_runs(self, tmp_path):
        assert len(load_text(tmp_path, NCCL * 2).measurements["run"].unique()) == 2


class TestTriton:
    @pytest.mark.parametrize("kind", ["csv", "txt"])
    def test_sizes_lines_and_the_unit(self, kind):
        found = clean(SAMPLES[f"triton-perf-report.{kind}"], f"matmul.{kind}")
        values = found.of("throughput", "M", "N", "line")
        assert values["matmul 128 64 cuBLAS"] == [18.5e12]
        assert values["matmul 256 64 My Kernel"] == ["failed: the benchmark returned NaN"]
        assert len(values) == 8

    def test_lines_are_variants_unless_files_are(self, tmp_path):
        text = SAMPLES["triton-perf-report.csv"]
        assert variants(load_text(tmp_path, text)) == {"cuBLAS", "My Kernel"}
        files = {"matmul_before.csv": text, "matmul_after.csv": text}
        study = load_files(tmp_path, files)
        assert variants(study) == {"matmul_before", "matmul_after"}
        assert set(study.measurements["subject"]) == {"matmul"}

    def test_without_a_unit_there_is_no_direction_until_settings_give_one(self):
        text = "N,Triton [FP16],Torch\n256.000000,127.500000,160.250000\n"
        found = read(text, "softmax.csv")
        assert found.of("value", "line") == {
            "softmax Triton [FP16]": [127.5],
            "softmax Torch": [160.25],
        }
        assert found.metrics == {"value": ("", "none")}
        settled = clean(text, "softmax.csv", found.remedies[1])
        assert settled.of("bandwidth") == {"softmax": [127.5e9, 160.25e9]}

    def test_rows_that_pandas_left_out_are_reported(self):
        found = read("add:\n    N  Triton (ms)\n0   1.0    2.5\n..  ...    ...\n99  9.0    3.5\n")
        assert found.of("time") == {"add": [0.0025, 0.0035]}
        assert found.has_error(4, "left rows out")

    def test_a_table_of_metrics_is_not_taken_for_a_report(self):
        assert read("n,time_ms,tflops\n256.0,1.5,2.5\n").formats == ["table"]


class TestTorchCompare:
    SAMPLE = SAMPLES["torch-compare.txt"]

    def test_each_table_has_its_own_unit_and_a_blank_keeps_its_place(self):
        assert clean(self.SAMPLE).of("time", "threads", "sub_label", "description") == {
            "reduce 1 x | y, [10] eager": [9.5e-6],
            "reduce 1 x | y, [10] fused": [6.5e-6],
            "reduce 1 x | y, [999] fused": [20.5e-6],
            "reduce 8 x | y, [10] eager": [4.5e-6],
            "reduce 8 x | y, [10] fused": [3.5e-6],
            "gemm 1 large eager": [1.5e-3],
        }

    def test_a_table_without_its_unit_is_not_read(self):
        found = read(self.SAMPLE.replace("Times are in microseconds (us).", ""))
        assert found.of("time") == {"gemm": [1.5e-3]}
        assert found.has_error(1, "unit")

    def test_a_column_of_speed_ups_holds_no_times(self):
        found = read(self.SAMPLE.replace("fused", "Speed-up"))
        assert len(found.rows) == 3
        assert "ratio" in found.warnings[0]

    @pytest.mark.slow
    def test_what_the_installed_torch_prints(self):
        benchmark = pytest.importorskip("torch.utils.benchmark")
        times = {("old", "a"): 2.5e-3, ("old", "b"): 0.5, ("new", "a"): 1.5e-3, ("new", "b"): 0.25}
        measurements = [
            benchmark.Measurement(
                1, [time], benchmark.TaskSpec("f()", "", "", "gemm", label, "median", env)
            )
            for (env, label), time in times.items()
        ]
        table = benchmark.Compare(measurements)
        table.colorize()
        found = clean(str(table))
        assert found.of("time", "env", "sub_label") == {
            f"gemm {env} {label}": [time] for (env, label), time in times.items()
        }
        assert found.parsed.parts[0].facts.compared_param == "env"


class TestLlamaBench:
    @pytest.mark.parametrize("kind", ["md", "csv"])
    def test_the_mean_is_read_and_tests_stay_apart(self, kind):
        assert clean(SAMPLES[f"llama-bench.{kind}"]).of("throughput", "n_depth") == {
            "llama 8B Q4_0 pp512": [4500.5],
            "llama 8B Q4_0 tg128 512": [120.25],
        }

    def test_json_has_samples(self):
        found = clean(SAMPLES["llama-bench.json"])
        assert found.of("throughput") == {"llama 8B Q4_0 pp512": [4531, 4470]}
        assert found.of("time") == {"llama 8B Q4_0 pp512": [0.113, 0.115]}

    def test_every_output_gives_the_same_case(self):
        cases = {clean(SAMPLES[f"llama-bench.{k}"]).rows[0].case for k in ("md", "csv", "json")}
        assert [(case.device, case.params) for case in cases] == [
            ("GPU A", '{"backends": "CUDA", "flash_attn": 1}')
        ]

    def test_two_files_of_one_model_type_stay_apart(self):
        text = SAMPLES["llama-bench.csv"]
        found = clean(text + text.splitlines()[1].replace("a.gguf", "b.gguf") + "\n")
        assert found.of("throughput", "model_filename")["llama 8B Q4_0 pp512 b.gguf"] == [4500.5]

    def test_a_model_that_does_not_load_is_a_failure(self):
        header = "\n".join(SAMPLES["llama-bench.md"].splitlines()[:4])
        found = clean(f"{header}\nmain: error: failed to load model '/models/a.gguf'\n")
        assert found.of("throughput") == {"a.gguf": ["failed: failed to load model"]}

    @pytest.mark.parametrize("cell", ["4 500,50 ± 10,25", "4500.50 Â± 10.25", "4500.50 +/- 10.25"])
    def test_other_spellings_of_the_rate(self, cell):
        text = "".join(SAMPLES["llama-bench.md"].splitlines(keepends=True)[:5])
        assert clean(text.replace("4500.50 ± 10.25", cell)).rows[0].value == 4500.5

    def test_a_setting_can_give_the_variants(self, tmp_path):
        header, row, _ = SAMPLES["llama-bench.csv"].splitlines(keepends=True)
        text = header + row + row.replace('"99","1"', '"99","0"')
        study = load_text(tmp_path, text, settings="variant_param: flash_attn")
        assert variants(study) == {"0", "1"}
        assert study.measurements["params"].nunique() == 1
