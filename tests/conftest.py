import gc

# Collecting the tests imports torch, JAX and pandas, which leave next to no garbage to look for.
gc.set_threshold(100_000)


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=2, help="how many seeds the test of faults runs")
    parser.addoption("--layouts", type=int, default=12, help="how many repositories to generate")


def pytest_generate_tests(metafunc):
    if "fault_seed" in metafunc.fixturenames:
        metafunc.parametrize("fault_seed", range(metafunc.config.getoption("seeds")))
    if "layout_seed" in metafunc.fixturenames:
        metafunc.parametrize("layout_seed", range(metafunc.config.getoption("layouts")))
