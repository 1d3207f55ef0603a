"""Comparisons as Prefect flows, on threads or on Dask."""

import os

# Prefect reads these as it is imported. They stop it from calling other hosts.
os.environ.update(DO_NOT_TRACK="true", PREFECT_SERVER_ANALYTICS_ENABLED="false")
