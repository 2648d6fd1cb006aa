package spec

// ForwardsSingly reports whether a join stores its rows in packs, and sends them to output.subject one a message.
func ForwardsSingly(s *Spec) bool { return s.Output.Subject != "" && s.Output.Pack == 0 }

// RowsForwardedSingly is the most rows in a pack of a join that [ForwardsSingly].
const RowsForwardedSingly = 250
