"""The steps as Dagster assets, checks, partitions, sensors and schedules."""
