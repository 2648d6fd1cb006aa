package status

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
)

func streamRewound(r *Report, found *findings) {
	for _, s := range r.routed() {
		if !s.Rewound.IsZero() && r.diagnosed.Sub(s.Rewound) < 2*mark.Period {
			found.add("the join goes on by itself; publish again only what the stream has lost and the join had not read",
				"%s is read from stream %s, which was found at %s to have been restored, made anew or cut short", s.Name, s.Stream, s.Rewound.Format(time.RFC3339))
		}
	}
}
