"""Lineage, memory, commissions and mail."""
