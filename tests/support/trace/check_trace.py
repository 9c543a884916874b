"""Usage: check_trace.py CHECK FILE DEVICE

Checks one property of the trace that small-program.c, planner-decisions.c or examples/overlap
writes on DEVICE. Every check also requires that the complete events of one row nest or are
disjoint. The check `nesting` requires only that, and works on any trace."""

import collections
import decimal
import json
import re
import sys

BYTES = 4 << 18
LINKS = 5
DECISIONS = ("split", "eviction", "placement")
ODD_NAME = 'odd "}},\n\\ %s \x01'
# A GPU's clock is matched to the host's only approximately.
CLOCK_SLACK_MICROSECONDS = 5000


def expect(got, wanted):
    if got != wanted:
        sys.exit(f"got {got!r}, not {wanted!r}")


def refuse_constant(name):
    sys.exit(f"{name} is not JSON")


def check_nesting(path: str) -> None:
    """Perfetto needs events to nest. Times are exact decimals, and the file may be cut short."""
    rows = collections.defaultdict(list)
    complete = re.compile(rb'{"pid":(\d+),"tid":(\d+),"ph":"X","ts":([-.\d]+),"dur":([-.\d]+),')
    with open(path, "rb") as file:
        for line in file:
            match = complete.match(line)
            if match:
                start, duration = (decimal.Decimal(time.decode()) for time in match.group(3, 4))
                rows[match.group(1, 2)].append((start, -duration))
            elif b'"ph":"X"' in line and line.endswith(b"\n"):
                sys.exit(f"{path}: cannot read the times of {line[:200]!r}")
    for (_, row), events in rows.items():
        open_ends: list[decimal.Decimal] = []
        for start, negated_duration in sorted(events):
            end = start - negated_duration
            while open_ends and open_ends[-1] <= start:
                open_ends.pop()
            if end < start or (open_ends and open_ends[-1] < end):
                sys.exit(
                    f"{path}: the event from {start} to {end} does not nest on row {row.decode()}"
                )
            open_ends.append(end)


class Trace:
    def __init__(self, path, device):
        with open(path, encoding="utf-8") as file:
            events = json.load(file, parse_constant=refuse_constant)["traceEvents"]
        self.device = device
        self.spans = [event for event in events if event["ph"] == "X"]
        self.decisions = [event for event in events if event.get("cat") in DECISIONS]
        self.rows = {
            (event["pid"], event["tid"]): event["args"]["name"]
            for event in events
            if event["ph"] == "M" and event["name"] == "thread_name"
        }

    def row(self, span):
        return self.rows[span["pid"], span["tid"]]

    def having(self, key, value):
        return [span for span in self.spans if span[key] == value]

    def decided(self, category):
        expect({self.row(event) for event in self.decisions} - {"planner"}, set())
        return [event for event in self.decisions if event["cat"] == category]

    def check_rows(self):
        names = list(self.rows.values())
        expect(len(set(names)), len(names))
        expect(sorted(n for n in names if n.startswith("worker")), ["worker 0", "worker 1"])
        wanted = r"worker \d+" if self.device == "cpu" else self.device + r" compute \d+"
        for span in self.spans:
            expect(span["ts"] >= 0 and span["dur"] >= 0 and bool(self.row(span)), True)
            if span["cat"] == "kernel" and not re.fullmatch(wanted, self.row(span)):
                sys.exit(f"a kernel is on the row {self.row(span)!r}")

    def check_submissions(self):
        tasks = collections.Counter(span["name"] for span in self.having("cat", "task"))
        expect([tasks[name] for name in ("before", "after", "many", "failed")], [1, 1, 5000, 1])
        expect({span["name"] for span in self.having("cat", "kernel")}, {"increment"})
        most = 2 if self.device == "cpu" else 1
        for category, count in (("kernel", LINKS), ("fill", 1), ("copy", 1)):
            got = len(self.having("cat", category))
            expect((category, count <= got <= most * count), (category, True))

    def check_transfers(self):
        moved = collections.Counter()
        for span in self.having("cat", "transfer"):
            moved[self.row(span)] += span["args"]["bytes"]
        links = () if self.device == "cpu" else ("up", "down")
        expect(dict(moved), {f"{self.device} staged {link}": BYTES for link in links})

    def check_times(self):
        slack = 1 if self.device in ("cpu", "sim:0") else CLOCK_SLACK_MICROSECONDS
        (before,), (after,) = self.having("name", "before"), self.having("name", "after")
        expect(19000 <= before["dur"] < 19000 * 1000, True)
        for kernel in self.having("cat", "kernel"):
            expect(kernel["ts"] + slack >= before["ts"] + before["dur"], True)
            expect(kernel["ts"] + kernel["dur"] <= after["ts"] + slack, True)
        ends = {}
        for span in sorted(self.spans, key=lambda span: (span["ts"], span["dur"])):
            if span["ts"] + 1 < ends.get(self.row(span), 0):
                sys.exit(f"{span} overlaps the one before it on its row")
            ends[self.row(span)] = span["ts"] + span["dur"]

    def check_names(self):
        names = {span["name"] for span in self.spans}
        kept = {
            'a "quoted" back\\slash',
            "two\nlines\tand \x01 control",
            "caf\xe9 \U0001f9f5",
            "100%s",
        }
        expect(kept - names, set())
        expect(sum(name.startswith("broken ") for name in names), 1)

    def check_overlaps(self) -> None:
        """For overlapping-spans.c. No event may be lost, or moved further than is needed."""
        first = min(span["ts"] for span in self.having("cat", "kernel"))
        times = [
            (round(span["ts"] - first), round(span["dur"])) for span in self.having("cat", "kernel")
        ]
        expect(times, [(0, 10), (10, 5), (15, 0), (15, 5), (30, 0)])
        holds = self.having("cat", "hold")
        expect((len(holds), len({self.row(span) for span in holds})), (400, 200))

    def check_whole(self):
        expect(self.decided("split"), [])
        expect({"chunk" in span["args"] for span in self.having("cat", "kernel")}, {False})

    def check_chunks(self):
        wanted = collections.Counter(
            (event["name"], nth, event["args"]["chunks"])
            for event in self.decided("split")
            for nth in range(event["args"]["chunks"])
        )
        got = collections.Counter(
            (span["name"], span["args"]["chunk"], span["args"]["chunks"])
            for span in self.having("cat", "kernel")
            if "chunk" in span["args"]
        )
        expect(len(wanted) > 1, True)
        expect(got, wanted)

    def check_pipeline(self):
        expect(
            [(e["name"], e["args"]["device"], e["args"]["why"]) for e in self.decided("split")],
            [
                ("first", "sim:0", "its input must travel"),
                ("second", "sim:0", "its input arrives in chunks"),
            ],
        )

        def first_start(name):
            return min(span["ts"] for span in self.having("name", name))

        def last_end(name):
            return max(span["ts"] + span["dur"] for span in self.having("name", name))

        expect(first_start("second") < last_end("first"), True)
        expect(first_start("out") < last_end("in"), True)

    def check_evictions(self):
        odd = [event["args"] for event in self.decided("eviction") if event["name"] == ODD_NAME]
        expect(len(odd) >= 3, True)
        expect({(a["device"], a["bytes"], a["dirty_bytes"]) for a in odd}, {("sim:1", 4 << 20, 4)})

    def check_placements(self):
        expect([event["name"] for event in self.decided("placement")], [ODD_NAME])
        (odd,) = self.decided("placement")
        expect(odd["args"]["why"], "it will finish first there")
        expect(re.findall(r"(\S+): done in \d+ us", odd["args"]["estimates"]), ["sim:2", "sim:0"])
        expect(odd["args"]["device"], "sim:2")


if __name__ == "__main__":
    check, path, device = sys.argv[1:]
    check_nesting(path)
    if check != "nesting":
        getattr(Trace(path, device), "check_" + check)()
