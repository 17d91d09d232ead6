"""Pages that work offline, and the plain words that they share with the terminal."""

from clearwell.report.sensor_report import sensor_report, write_report

__all__ = ["sensor_report", "write_report"]
