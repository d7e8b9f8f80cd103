"""NVIDIA ConnectX and BlueField adapters, and NVIDIA's tools."""
