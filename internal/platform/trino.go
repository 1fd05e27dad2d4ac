package platform

var trino = Platform{
	Scheme:    "trino",
	Dialect:   "trino",
	Example:   "trino://HOST:8080",
	relatives: map[string]string{"awsathena": ""},

	PureFunctions:   true,
	systemDatabases: []string{"system", "jmx"},

	Changes: Changes{Types: Types{DecimalDigits: 38, IntegerDivision: true}},
}
