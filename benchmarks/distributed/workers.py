"""How the result holds up as simulated workers are added to a fixed number of trials."""

from benchmarks.publish import publish, table
from benchmarks.search.runs import curves, efficiency, summary
from benchmarks.search.tasks import CHECK

TASKS = [t for t in CHECK if t.name in ("bbob-9-7", "bbob-12-12", "bbob-18-9", "mixed-14-2-1-5")]
WORKERS, TRIALS = (8, 64, 256), 640
SEEDS = {"hho": 10, "tpe": 3}  # TPE is slow at this length


def against(workers, peer, peer_workers):
    """The trial efficiency of so many workers against a peer."""
    sides = ("hho", workers), (peer, peer_workers)
    return summary(
        efficiency(*(curves(name, task, TRIALS, count, SEEDS[peer]) for name, count in sides))
        for task in TASKS
    )


def main():
    rows = [[workers, against(workers, "hho", 1), against(workers, "tpe", workers)] for workers in WORKERS]
    header = ["Workers", "Efficiency against one worker", "Against TPE with as many workers"]
    publish("docs/benchmarks/distributed.md", "workers", table(header, rows))


if __name__ == "__main__":
    main()
