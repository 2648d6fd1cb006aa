package cold

// Fitting returns a function that loads one piece of a snapshot into a part of the hot state, and then lets that part
// spill. A snapshot's hot part fitted the worker that wrote it, which may have had more memory or fewer shards.
func Fitting(store Store, part Hot, load func(piece []byte) error) func([]byte) error {
	return func(piece []byte) error {
		if err := load(piece); err != nil {
			return err
		}
		store.FitPart(part)
		return store.Err()
	}
}
