package connect

import "regexp"

// The secrets that can be told by their looks.
var (
	seedShape   = regexp.MustCompile(`S[OAU][A-Z2-7]{56}`)
	jwtShape    = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`)
	secretShape = regexp.MustCompile(seedShape.String() + `|` + jwtShape.String() + `|;base64,[\w+/=]+`)
)

// Redact hides the seeds, JWTs and embedded data in a message.
func Redact(message string) string { return secretShape.ReplaceAllString(message, "[secret]") }

// checkPublic refuses a secret in a setting that is shown, or sent as a subject.
func (s setting) checkPublic() error {
	if secretShape.MatchString(s.value) {
		return s.errorf("holds what looks like a secret, which does not belong there")
	}
	return nil
}
