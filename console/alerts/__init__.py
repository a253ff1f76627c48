"""Telling a person: the watcher, its alerter, outbox, channels and lease, and unattended mending."""
