"""A party's own Dask cluster, for rows that do not fit one machine."""
