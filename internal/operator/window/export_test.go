package window

// Alarms returns how many entries the heaps of the timers have. Each keeps a group in memory.
func (j *Join) Alarms() (n int) {
	for _, h := range j.groups.alarms {
		n += len(h)
	}
	return n
}

// ForbidDormant keeps the Join from making any further group dormant, until its settings change.
func (j *Join) ForbidDormant() { j.groups.revised = true }
