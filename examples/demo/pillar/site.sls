site: the harbour museum
