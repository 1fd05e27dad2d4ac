package config

import "time"

// TLS names the server's certificate chain and its key, both in PEM.
type TLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Log says how the log is written.
type Log struct {
	Format string `yaml:"format"`
	Level  string `yaml:"level"`
}

// Limits are those of docs/limits.md that can be moved. Zero stands for the default.
type Limits struct {
	Connections        int           `yaml:"connections"`
	Questions          int           `yaml:"questions"`
	ExpensiveQuestions int           `yaml:"expensive_questions"`
	QuestionCost       int           `yaml:"question_cost"`
	QuestionTime       time.Duration `yaml:"question_time"`
}

// The choices for Log. The first of each is the default.
var (
	LogFormats = []string{"text", "json"}
	LogLevels  = []string{"info", "debug", "warn", "error"}
)
