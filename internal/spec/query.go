package spec

// Query holds the settings of the service that answers requests about keys.
type Query struct {
	// Subject is where workers answer. If it is empty, they answer nowhere.
	Subject string `json:"subject,omitempty"`
}
