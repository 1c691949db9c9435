"""One shared arena under the load of 124 sites, beside a bare gRPC server under the same."""
