package commit

// TakeServerAsNear keeps a busy machine from looking like a slow link, on which few commits go in steps.
func (c *Committer) TakeServerAsNear() { c.quickestStep.Store(1) }
