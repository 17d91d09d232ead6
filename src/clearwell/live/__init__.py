"""Sensors running beside the plant's control system. Needs the `live` extra.

A reading goes from `api`, `mqtt` or `opcua` through `readings` (checks) to a `station`, which stores it in
its `journal` before anything else. The station then applies the journal's events, in order, with `replay`.
"""
