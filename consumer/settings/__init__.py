"""The settings: their models, and how a file and the environment fill them."""

from consumer.settings.input import InputSettings
from consumer.settings.loading import load_settings
from consumer.settings.model import (
    LimitSettings,
    MetricsSettings,
    Settings,
    TopicSettings,
)
from consumer.settings.weights import WeightsSettings
from consumer.settings.window import Partitioner, Schedule, WindowSettings

__all__ = [
    "InputSettings",
    "LimitSettings",
    "MetricsSettings",
    "Partitioner",
    "Schedule",
    "Settings",
    "TopicSettings",
    "WeightsSettings",
    "WindowSettings",
    "load_settings",
]
