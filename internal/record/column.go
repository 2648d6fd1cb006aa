package record

// Column is one field of the row.
type Column struct {
	name   string
	Prefix []byte // the row's text up to the value: {"name": or ,"name":
	Picks  []Pick // where the value may come from; the first pick that has a value wins
	// Flat says that the column is a whole record, whose fields go at the top level of the row in
	// the column's place: see [Reader.AppendFlat].
	Flat bool
}

// Pick is a field of one input, or one that the join computes.
type Pick struct {
	field
	Source int // the input's number
	Span   int // for a field in the body, its place among the input's spans

	places places // where a scan or a compute leaves its value
}

// Columns returns the fields of the join's rows.
func (r *Reader) Columns() []Column { return r.columns }

// Whole reports whether the field is the whole record.
func (p *Pick) Whole() bool { return p.origin == wholeRecord }

// InBody reports whether the field is inside the record or computed from it, and so has a span.
func (p *Pick) InBody() bool { return p.origin == fromBody }

// OfRow reports whether the field is of no input, and has its value in [Pick.Found].
func (p *Pick) OfRow() bool { return p.origin == fromRow }

// Found returns the field's JSON value, or nil if the value is missing. A field of a record's body
// is taken from the record just read or scanned. A field that the join computes is taken from the
// row whose expressions were last evaluated.
func (p *Pick) Found() []byte { return p.places.found() }

// Metadata returns the text of a $header, $subject, $key or $time field, if the record has it.
func (p *Pick) Metadata(rec *Record) ([]byte, bool) { return appendMetadata(nil, &p.field, rec) }

// InEvent reports whether the field is $op or $source.NAME, and so has an [Pick.EventValue] and no Metadata.
func (p *Pick) InEvent() bool { return p.origin == fromEvent }

// EventValue returns the JSON value of $op or $source.NAME, or nil if the record lacks it.
func (p *Pick) EventValue(rec *Record) []byte { return eventValue(&p.field, rec) }

// Scan finds the fields of a record that the shard already holds, and returns the record's JSON
// on one line. If the settings have changed so that a computed field cannot be evaluated, that
// field is null: see [Reader.Uncomputed].
func (r *Reader) Scan(input int, rec *Record) ([]byte, error) { return r.scanKnown(r.held[input], rec) }

func (r *Reader) scanKnown(p *inputPlan, rec *Record) ([]byte, error) {
	data, err := p.scanner.Scan(rec.Data)
	if r.reading.Time = rec.Stored; err != nil {
		return nil, err
	}
	r.meet(p, rec)
	if r.reading.uncomputed = p.computed.evaluateAll(); !p.computedAsked {
		r.reading.uncomputed = nil
	}
	if p.timeAsked && p.time != nil {
		r.readTime(p)
	}
	return data, nil
}

// Uncomputed returns why the record just scanned lacks computed fields that rows need, or nil.
func (r *Reader) Uncomputed() error { return r.reading.uncomputed }

// AppendComputed appends the computed fields of the record just read or scanned, as the
// members of an object with a comma before each. It appends none if rows need none.
func (r *Reader) AppendComputed(dst []byte, input int) []byte {
	if !r.held[input].computedAsked {
		return dst
	}
	for _, c := range r.held[input].computed {
		dst = append(dst, c.member...)
	}
	return dst
}
