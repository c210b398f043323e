"""Initcalls and the levels of a boot, in built traces."""

import re

from support.dat import Dat
from support.perfetto import ERRORS, query

MS = 1_000_000
MODULE_AREA = 0xffff80007a000000


def new_trace():
    trace = Dat()
    trace.define("initcall/initcall_level", "__data_loc char[] level")
    trace.define("initcall/initcall_start", "void * func")
    trace.define("initcall/initcall_finish", "void * func; int ret")
    trace.define("module/module_load", "unsigned int taints; __data_loc char[] name")
    return trace


def level(trace, ms, name):
    trace.at(ms * MS, tid=1).event("initcall_level", level=name)


def initcall(trace, start_ms, end_ms, function, ret=0, tid=1):
    func = trace.symbol(function) if isinstance(function, str) else function
    trace.at(start_ms * MS, tid=tid).event("initcall_start", func=func)
    if end_ms:
        trace.at(end_ms * MS, tid=tid).event("initcall_finish", func=func, ret=ret)


def boot():
    trace = new_trace()
    level(trace, 10, "core")
    initcall(trace, 11, 14, "pm_init")
    level(trace, 30, "device")
    initcall(trace, 31, 91, "mmc_init")
    initcall(trace, 92, 100, "can_init", ret=-19)
    level(trace, 101, "late")
    initcall(trace, 102, 122, "clk_disable_unused")
    return trace


def rows(tracerec, trace, kind):
    report = tracerec.json("report", trace.write(tracerec.cwd / "t.dat"))
    return [(row["name"], row["max_ns"] / MS) for row in report["latencies"] if row["kind"] == kind]


def test_initcalls_are_ranked_and_levels_drawn_in_order(tracerec):
    assert rows(tracerec, boot(), "initcall") == [
        ("mmc_init", 60), ("clk_disable_unused", 20), ("can_init", 8), ("pm_init", 3)]
    text = tracerec("report", "t.dat").stdout
    assert re.search(r"can_init +1 +1 +ENODEV", text)
    assert re.findall(r"^  (\w+) +(0\.\d+) +([\d.]+) ms +([.#]+)$", text, re.M) == [
        ("core", "0.010000", "4.00", "#" + "." * 27),
        ("device", "0.030000", "70.0", "." * 5 + "#" * 18 + "." * 5),
        ("late", "0.101000", "21.0", "." * 22 + "#" * 6)]


def test_the_export_and_sql_have_the_boot(tracerec):
    boot().write(tracerec.cwd / "t.dat")
    tracerec("export", "t.dat", "-o", "t.pftrace")
    errors, slices = query(tracerec.cwd / "t.pftrace", ERRORS, """
        select name, dur from slice where name in ('late', 'mmc_init') order by ts""")
    assert not errors
    assert slices == [("mmc_init", 60 * MS), ("late", 21 * MS)]
    count = "select count(*) from latencies where kind = 'boot_level'"
    assert tracerec.json("sql", "t.dat", count)["rows"] == [[3]]


def test_an_export_is_read_back_with_the_names_of_initcalls_and_work_items(tracerec):
    trace = boot()
    trace.define("workqueue/workqueue_execute_start", "void * work; void * function")
    trace.define("workqueue/workqueue_execute_end", "void * work")
    trace.at(130 * MS, tid=9).event("workqueue_execute_start", work=1,
                                    function=trace.symbol("deferred_probe_work_func"))
    trace.at(135 * MS, tid=9).event("workqueue_execute_end", work=1)
    tracerec("export", trace.write(tracerec.cwd / "t.dat"), "-o", "t.pftrace")
    assert [(row["name"], row["max_ns"] / MS) for row in tracerec.json("report", "t.pftrace")[
        "latencies"] if row["kind"] != "boot_level"] == [
        ("mmc_init", 60), ("clk_disable_unused", 20), ("can_init", 8),
        ("deferred_probe_work_func", 5), ("pm_init", 3)]


def test_a_module_s_initcall_never_gets_the_name_of_what_lies_there_now(tracerec):
    trace = boot()
    trace.symbols["later_module_function"] = MODULE_AREA
    trace.at(500 * MS, tid=40).event("module_load", name="e1000e")
    initcall(trace, 501, 701, MODULE_AREA, tid=40)
    initcall(trace, 800, 900, MODULE_AREA, tid=41)
    initcall(trace, 1000, 1070, MODULE_AREA + 8, tid=1)
    assert rows(tracerec, trace, "initcall")[:3] == [
        ("module e1000e", 200), ("(a module)", 100), ("mmc_init", 60)]
    assert ("late", 21) in rows(tracerec, trace, "boot_level")


def test_nothing_is_measured_across_a_gap_or_to_the_end_of_a_boot_that_hangs(tracerec):
    trace = new_trace()
    level(trace, 10, "core")
    initcall(trace, 11, None, "pm_init")
    trace.lose(count=5)
    trace.at(20 * MS, tid=1).event("initcall_finish", func=trace.symbol("pm_init"))
    level(trace, 30, "device")
    initcall(trace, 31, 40, "mmc_init")
    level(trace, 41, "late")
    initcall(trace, 42, 44, "quick_init")
    initcall(trace, 45, None, "hanging_init")
    assert rows(tracerec, trace, "initcall") == [("mmc_init", 9), ("quick_init", 2)]
    assert rows(tracerec, trace, "boot_level") == [("device", 10)]


def test_the_kernel_s_text_gives_the_same(tracerec):
    (tracerec.cwd / "t.txt").write_text("# tracer: nop\n" + "".join(
        f"       swapper/0-1       [000] .....     0.{us:06}: {event}\n" for us, event in [
            (100, "initcall_level: level=late"),
            (200, "initcall_start: func=mmc_init+0x0/0x48"),
            (900, "initcall_finish: func=mmc_init+0x0/0x48 ret=0")]))
    found = tracerec.json("report", "t.txt")["latencies"]
    assert {(row["kind"], row["name"], row["max_ns"]) for row in found} == {
        ("initcall", "mmc_init", 700_000), ("boot_level", "late", 800_000)}
