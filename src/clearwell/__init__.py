"""Validated soft sensors and forecasts for water and wastewater plants."""

__version__ = "0.1.0"
