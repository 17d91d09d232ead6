"""`live.toml`. It names the environment variables that hold secrets, and holds none itself."""

from clearwell.live.config.login import is_loopback
from clearwell.live.config.service import Config
from clearwell.live.config.sources import Files, Mqtt, Node, OpcUa, SourceSettings, Topic

__all__ = ["Config", "Files", "Mqtt", "Node", "OpcUa", "SourceSettings", "Topic", "is_loopback"]
