"""Telling a person: the alerter, its channels, the sender's lock and unattended mending."""
