"""The dashboard's kinds of panel, on Grafana's own builders."""

import re
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = options.DataSourceRef(type_val="prometheus", uid="${source}")
METRIC = re.compile(r"\b((?:panemine|process)_\w+)(?:\{(.*?)\})?")


def query(expression: str, position: int = 0) -> prometheus.Dataquery:
    """A query in which every metric is narrowed to the chosen job."""

    def narrowed(metric: re.Match[str]) -> str:
        matchers = ", ".join(filter(None, ['job="$job"', metric[2]]))
        return f"{metric[1]}{{{matchers}}}"

    return (
        prometheus.Dataquery()
        .datasource(SOURCE)
        .ref_id(ascii_uppercase[position])
        .expr(METRIC.sub(narrowed, expression))
    )


def number(
    title: str, about: str, expression: str, unit: str, colors: dict[float | None, str]
) -> stat.Panel:
    """One current figure. `colors` gives the colour from each value up; None is the lowest."""
    steps = [model.Threshold(value, color) for value, color in colors.items()]
    return (
        stat.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .span(3)
        .height(4)
        .unit(unit)
        .no_value("none")
        .color_mode(options.BigValueColorMode.BACKGROUND)
        .graph_mode(options.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .with_target(query(expression).instant())
    )


def graph(title: str, about: str, unit: str, lines: dict[str, str]) -> timeseries.Panel:
    """Lines over time. `lines` maps each legend to its expression."""
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(options.LegendDisplayMode.LIST)
        .placement(options.LegendPlacement.BOTTOM)
    )
    tooltip = (
        common.VizTooltipOptions()
        .mode(options.TooltipDisplayMode.MULTI)
        .sort(options.SortOrder.DESCENDING)
    )
    panel = (
        timeseries.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .span(8)
        .height(7)
        .unit(unit)
        .min(0)
        .legend(legend)
        .tooltip(tooltip)
    )
    for position, (name, expression) in enumerate(lines.items()):
        panel.with_target(query(expression, position).range().legend_format(name))
    return panel


def percentiles(title: str, about: str, histogram: str, by: str = "") -> timeseries.Panel:
    groups, prefix = (f"le, {by}", f"{{{{{by}}}}} ") if by else ("le", "")
    buckets = f"sum by ({groups}) (rate({histogram}_bucket[$__rate_interval]))"
    lines = {f"{prefix}p{p}": f"histogram_quantile({p / 100}, {buckets})" for p in (50, 90, 99)}
    # Points, because a phase that runs seldom leaves lone values with no line between them.
    return graph(title, about, "s", lines).show_points(options.VisibilityMode.ALWAYS).point_size(3)


def pattern_table(
    title: str, about: str, columns: dict[str, str], is_descending: bool = False
) -> table.Panel:
    """A row for each pattern, sorted by the first of `columns`, which map names to expressions."""
    panel = table.Panel().title(title).description(about).datasource(SOURCE)
    names = {}
    for position, (name, expression) in enumerate(columns.items()):
        panel.with_target(query(expression, position).instant().format(PromQueryFormat.TABLE))
        panel.override_by_name(name, [model.DynamicConfigValue("custom.width", 90)])
        names[f"Value #{ascii_uppercase[position]}"] = name
    first, *rest = names
    fields = [first, "pattern", *rest, "schedule"]
    organize = {
        "excludeByName": {"Time": True},
        "indexByName": {field: place for place, field in enumerate(fields)},
        "renameByName": names | {"pattern": "Pattern", "schedule": "Schedule"},
    }
    order = {"field": names[first], "desc": is_descending}
    steps = {"merge": {}, "organize": organize, "sortBy": {"sort": [order]}}
    for step, settings in steps.items():
        panel.with_transformation(model.DataTransformerConfig(step, options=settings))
    return panel
