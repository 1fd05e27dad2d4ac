package config

// Deprecation holds the policy for retiring a column or a dataset.
type Deprecation struct{}
