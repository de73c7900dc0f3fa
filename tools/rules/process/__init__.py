"""Playbooks, pipelines, releases and jobs."""
