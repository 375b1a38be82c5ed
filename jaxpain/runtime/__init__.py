"""Devices, hosts, threads, locks, files, progress and downloads."""
