"""Tables as sources of other engines, the hosts. A host's filter keeps that host's meaning."""
