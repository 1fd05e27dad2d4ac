package config

// Review holds the policy of change review.
type Review struct {
	// NoticeDays is the notice that a breaking change to a contract or a public model needs.
	NoticeDays int `yaml:"notice_days"`
}
