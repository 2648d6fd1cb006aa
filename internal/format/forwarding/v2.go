package forwarding

import "github.com/jetjoin/jetjoin/internal/version"

// WhyBlocked returns why no row can be sent, or "" if rows can be sent. It hides the cause
// that version 2 stored, because that text has a row's subject, which may hold private data.
func (p *Progress) WhyBlocked() string {
	if p.Version.UpTo(version.Second) && p.Blocked != "" {
		return "the last try to send a row failed"
	}
	return p.Blocked
}
