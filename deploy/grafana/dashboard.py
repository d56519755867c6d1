"""The dashboard. `make dashboard` writes it to dashboards/panemine.json."""

from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import (
    Dashboard,
    DatasourceVariable,
    QueryVariable,
    Row,
)
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model

from deploy.grafana.panels import SOURCE, graph, number, pattern_table, percentiles

FILE = Path(__file__).parent / "dashboards" / "panemine.json"
Panels = list[Builder[model.Panel]]
NONE_IS_BEST: dict[float | None, str] = {None: "green", 1: "orange"}
PERCENT = [model.DynamicConfigValue("unit", "percentunit")]


def rate(counter: str, by: str = "") -> str:
    return f"sum{f' by ({by}) ' if by else ''}(rate({counter}[$__rate_interval]))"


def at_a_glance() -> Panels:
    return [
        number(
            "Shards owned",
            "Under 100%, some input is not being mined.",
            "sum(panemine_shards) / clamp_min(max(panemine_shards_expected), 1) or vector(0)",
            "percentunit",
            {None: "red", 1: "green"},
        ),
        number(
            "Owners",
            "Replicas that own at least one shard.",
            "sum(panemine_owner) or vector(0)",
            "none",
            {None: "red", 1: "green"},
        ),
        number(
            "Standbys",
            "Replicas that own nothing and can reach the broker.",
            "sum((1 - panemine_owner) * panemine_broker_reachable) or vector(0)",
            "none",
            {None: "blue", 1: "green"},
        ),
        number(
            "Lag",
            "Input offsets that are unread, or wait for a schedule.",
            "sum(panemine_lag)",
            "short",
            {None: "green", 10_000: "orange", 1_000_000: "red"},
        ),
        number(
            "Newest result",
            "The age of the last result that a running replica published.",
            "time() - max(panemine_last_result_timestamp_seconds > 0)",
            "s",
            {None: "green", 900: "orange"},
        ).decimals(0),
        number(
            "Dead letters",
            "Records refused in the time shown.",
            "round(sum(increase(panemine_dead_letters_total[$__range])))",
            "short",
            NONE_IS_BEST,
        ),
        number(
            "Failed queries",
            "Error results in the time shown.",
            'round(sum(increase(panemine_results_total{status="error"}[$__range])))',
            "short",
            NONE_IS_BEST,
        ),
        number(
            "Over the memory limit",
            "Replicas whose windows hold more than limits.window_bytes.",
            "sum(panemine_window_full)",
            "none",
            {None: "green", 1: "red"},
        ),
    ]


def top_patterns() -> Panels:
    def gauge(name: str) -> str:
        return f'max by (pattern) (panemine_top_pattern_{name}{{schedule=~"$schedule"}})'

    columns = {name.capitalize(): gauge(name) for name in ("rank", "baskets", "support", "score")}
    return [
        pattern_table(
            "Now",
            "The newest result. The score is what its kind is ordered by.",
            columns,
        )
        .override_by_name("Support", PERCENT)
        .span(10)
        .height(12),
        graph(
            "Support over time",
            "A line runs for as long as its pattern is among the first.",
            "percentunit",
            {"{{pattern}}": gauge("support")},
        )
        .span(14)
        .height(12),
    ]


def causes() -> Panels:
    def gauge(name: str) -> str:
        return f"max by (schedule, pattern) (panemine_cause_{name})"

    columns = {"Count": "baskets", "Rate": "rate", "Expected": "expected_rate"}
    return [
        pattern_table(
            "Causes now",
            "One row for each cause. With a target, the rate is the share of its baskets in it.",
            {column: gauge(name) for column, name in columns.items()},
            is_descending=True,
        )
        .override_by_name("Rate", PERCENT)
        .override_by_name("Expected", PERCENT)
        .no_value("Nothing has changed.")
        .span(12)
        .height(7),
        graph(
            "Causes over time",
            "A line runs for as long as its pattern is a cause.",
            "percentunit",
            {"{{schedule}}: {{pattern}}": gauge("rate")},
        ).span(12),
    ]


def flow() -> Panels:
    return [
        graph(
            "Input",
            "Baskets accepted, and records skipped by reason.",
            "cps",
            {
                "baskets": rate("panemine_baskets_total"),
                "skipped: {{reason}}": rate("panemine_skipped_total", "reason"),
            },
        ),
        graph(
            "Lag",
            "Input offsets that are unread, or wait for a schedule.",
            "short",
            {"lag": "sum(panemine_lag)"},
        ),
        graph(
            "Dead letters by reason",
            "Each is on the dead-letter topic, with the details in its headers.",
            "cps",
            {"{{reason}}": rate("panemine_dead_letters_total", "reason")},
        ),
        graph(
            "Results",
            "Results published, by trigger and status.",
            "cps",
            {"{{trigger}} {{status}}": rate("panemine_results_total", "trigger, status")},
        ),
        graph(
            "How old",
            "Only time panes give the window an age. A due window waits while a schedule is slow.",
            "s",
            {
                "the last record read": "time() - max(panemine_last_record_timestamp_seconds > 0)",
                "the window's end": "time() - max(panemine_window_end_timestamp_seconds > 0)",
                "the oldest due window": "max(panemine_schedule_delay_seconds)",
            },
        ),
        graph(
            "Rare events",
            "Counts since each running replica started.",
            "short",
            {
                "shard restarts": "sum(panemine_shard_restarts_total)",
                "bad weights": "sum(panemine_bad_weights_total)",
                "lost requests": "sum(panemine_lost_requests_total)",
                "expired keys": "sum(panemine_expired_keys_total)",
            },
        ),
        graph(
            "Baskets by replica",
            "With parallel or per_key, every replica should read a like share.",
            "cps",
            {"{{instance}}": rate("panemine_baskets_total", "instance")},
        ).span(12),
        graph(
            "Shards by replica",
            "A standby has none. With parallel, one has the window and each other a partition.",
            "none",
            {"{{instance}}": "panemine_shards"},
        )
        .decimals(0)
        .span(12),
    ]


def phases() -> Panels:
    return [
        percentiles("Decoding", "One batch of records.", "panemine_decoding_seconds"),
        percentiles("Tree construction", "One pane.", "panemine_tree_construction_seconds"),
        percentiles("Tree update", "One slide of a window.", "panemine_tree_update_seconds"),
        percentiles("Mining", "One query, by kind.", "panemine_mining_seconds", by="kind"),
        percentiles("Publishing", "One transaction.", "panemine_publishing_seconds"),
        percentiles("Requests", "From request to committed answer.", "panemine_request_seconds"),
    ]


def window() -> Panels:
    return [
        graph(
            "Baskets",
            "Only those in the window are mined.",
            "short",
            {
                "in the window": "sum(panemine_window_baskets)",
                "in open panes": "sum(panemine_pending_baskets)",
                "gathering items": "sum(panemine_open_baskets)",
            },
        ).span(6),
        graph(
            "Items and windows",
            "Distinct items, summed over windows. With per_key, each key has a window.",
            "short",
            {"items": "sum(panemine_window_items)", "windows": "sum(panemine_windows)"},
        ).span(6),
        graph(
            "Memory",
            "Of the fullest replica.",
            "bytes",
            {
                "windows": "max(panemine_window_bytes)",
                "process": "max(process_resident_memory_bytes)",
            },
        ).span(6),
        graph(
            "Restore",
            "The mean time that each replica has taken to restore a shard.",
            "s",
            {"{{instance}}": "panemine_restore_seconds_sum / (panemine_restore_seconds_count > 0)"},
        ).span(6),
    ]


def variable(name: str, values: str) -> QueryVariable:
    return (
        QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(f"label_values({values}, {name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def build() -> str:
    everything = model.VariableOption(text=["All"], value=["$__all"])
    schedules = variable("schedule", 'panemine_top_pattern_rank{job="$job"}')
    board = (
        Dashboard("panemine")
        .uid("panemine")
        .tags(["panemine", "kafka"])
        .time("now-15m", "now")
        .refresh("5s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(DatasourceVariable("source").label("Data source").type("prometheus"))
        .with_variable(variable("job", "panemine_shards"))
        .with_variable(schedules.multi(True).include_all(True).current(everything))
    )
    rows = [
        (Row("Health"), at_a_glance()),
        (Row("Causes"), causes()),
        (Row("Top patterns: $schedule").repeat("schedule"), top_patterns()),
        (Row("Records in, results out"), flow()),
        (Row("Where the time goes"), phases()),
        (Row("The window"), window()),
    ]
    for row, panels in rows:
        board.with_row(row)
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for position, placed in enumerate(built.panels or (), start=1):
        placed.id_val = position
    return JSONEncoder(sort_keys=True, indent=2).encode(built) + "\n"


if __name__ == "__main__":
    FILE.write_text(build())
