"""The formats of annotation tools."""
