package expr

// builtin is an operator or a function, with a certain number of arguments.
type builtin struct {
	name  string
	takes []types
	more  bool // it takes any number of further arguments like the last
	gives types
	usage string // a function's arguments, as error messages show them
	words string // a format string that describes a call in words, given the arguments
	build builder
	loop  loop // in place of build
}

// builder makes the evaluation of a builtin from its arguments.
type builder func(args []term) eval

func takes(each ...types) []types { return each }

const (
	numeric = numbers | numericTexts
	ordered = numbers | texts
)

// operators lists the operators. The + that joins text is not here: see [concatenation].
var operators = []builtin{
	{name: "==", takes: takes(anything, anything), gives: booleans, words: "%s is %s", build: equality(true)},
	{name: "!=", takes: takes(anything, anything), gives: booleans, words: "%s is not %s", build: equality(false)},
	{name: "<", takes: takes(ordered, ordered), gives: booleans, words: "%s is less than %s", build: ordering(-1, -1)},
	{name: "<=", takes: takes(ordered, ordered), gives: booleans, words: "%s is at most %s", build: ordering(-1, 0)},
	{name: ">", takes: takes(ordered, ordered), gives: booleans, words: "%s is more than %s", build: ordering(1, 1)},
	{name: ">=", takes: takes(ordered, ordered), gives: booleans, words: "%s is at least %s", build: ordering(0, 1)},
	{name: "in", takes: takes(anything, arrays|objects), gives: booleans, words: "%s is in %s", build: buildIn},
	{name: "contains", takes: takes(texts, texts), gives: booleans, words: "%s contains %s", build: test((*machine).contains)},
	{name: "startsWith", takes: takes(texts, texts), gives: booleans, words: "%s starts with %s", build: test((*machine).startsWith)},
	{name: "endsWith", takes: takes(texts, texts), gives: booleans, words: "%s ends with %s", build: test((*machine).endsWith)},
	{name: "matches", takes: takes(texts, anything), gives: booleans, words: "%s matches %s", build: buildMatches},

	{name: "and", takes: takes(booleans, booleans), gives: booleans, words: "%s and %s", build: buildAnd},
	{name: "or", takes: takes(booleans, booleans), gives: booleans, words: "%s or %s", build: buildOr},
	{name: "not", takes: takes(booleans), gives: booleans, words: "not %s", build: buildNot},

	{name: "+", takes: takes(numeric, numeric), gives: numbers, words: "%s plus %s", build: binary((*machine).add)},
	{name: "-", takes: takes(numeric, numeric), gives: numbers, words: "%s minus %s", build: binary(subtraction.apply)},
	{name: "*", takes: takes(numeric, numeric), gives: numbers, words: "%s times %s", build: binary(multiplication.apply)},
	{name: "/", takes: takes(numeric, numeric), gives: numbers, words: "%s divided by %s", build: binary(division.apply)},
	{name: "%", takes: takes(numeric, numeric), gives: numbers, words: "the remainder of %s divided by %s", build: binary(remainder.apply)},
	{name: "-", takes: takes(numeric), gives: numbers, words: "minus %s", build: unary((*machine).negate)},
	{name: "+", takes: takes(numeric), gives: numbers, words: "plus %s", build: unary((*machine).unchanged)},

	// These two set no gives: the result has the types of the last two arguments.
	{name: "??", takes: takes(anything, anything), words: "%s, or if that is nil %s", build: buildCoalesce},
	{name: "?", takes: takes(booleans, anything, anything), words: "if %s then %s, else %s", build: buildChoice},
}

var concatenation = builtin{
	name: "+", takes: takes(ordered|booleans, ordered|booleans), gives: texts, words: "%s followed by %s", build: binary((*machine).concatenate),
}

var functions = []builtin{
	{name: "lower", usage: "text", takes: takes(texts), gives: texts, words: "%s in lower case", build: unary((*machine).lower)},
	{name: "upper", usage: "text", takes: takes(texts), gives: texts, words: "%s in upper case", build: unary((*machine).upper)},
	{name: "trim", usage: "text", takes: takes(texts), gives: texts, words: "%s trimmed", build: unary((*machine).trimSpace)},
	{name: "trim", usage: "text, characters", takes: takes(texts, texts), gives: texts, words: "%s trimmed of %s", build: binary((*machine).trim)},
	{name: "trimPrefix", usage: "text, prefix", takes: takes(texts, texts), gives: texts, words: "%s without the prefix %s", build: binary((*machine).trimPrefix)},
	{name: "trimSuffix", usage: "text, suffix", takes: takes(texts, texts), gives: texts, words: "%s without the suffix %s", build: binary((*machine).trimSuffix)},
	{name: "split", usage: "text, separator", takes: takes(texts, texts), gives: arrays, words: "%s split at %s", build: binary((*machine).split)},
	{name: "replace", usage: "text, old, new", takes: takes(texts, texts, texts), gives: texts, words: "%s with %s replaced by %s", build: ternary((*machine).replace)},
	{name: "join", usage: "array", takes: takes(arrays), gives: texts, words: "%s joined", build: with(Text(nil), (*machine).join)},
	{name: "join", usage: "array, separator", takes: takes(arrays, texts), gives: texts, words: "%s joined with %s", build: binary((*machine).join)},
	{name: "len", usage: "value", takes: takes(texts | arrays | objects), gives: numbers, words: "the length of %s", build: unary((*machine).length)},
	{name: "string", usage: "value", takes: takes(anything), gives: texts, words: "%s as text", build: unary((*machine).toText)},
	{name: "extract", usage: "text, regexp", takes: takes(texts, anything), gives: texts, words: "the first group of %[2]s in %[1]s", build: buildExtract},
	{name: "fromJSON", usage: "text", takes: takes(texts), gives: anything, words: "%s read as JSON", build: buildFromJSON},
	{name: "fromBase64", usage: "text", takes: takes(texts), gives: texts, words: "%s decoded from base64", build: unary((*machine).fromBase64)},
	{name: "base64ToHex", usage: "text", takes: takes(texts), gives: texts, words: "the base64 of %s as hex", build: unary((*machine).base64ToHex)},

	{name: "number", usage: "value", takes: takes(ordered), gives: numbers, words: "%s as a number", build: unary((*machine).toNumber)},
	{name: "round", usage: "number", takes: takes(numeric), gives: numbers, words: "%s rounded", build: with(integer(0), (*machine).round)},
	{name: "round", usage: "number, places", takes: takes(numeric, numeric), gives: numbers, words: "%s rounded to %s places", build: binary((*machine).round)},
	{name: "floor", usage: "number", takes: takes(numeric), gives: numbers, words: "%s rounded down", build: unary((*machine).floor)},
	{name: "ceil", usage: "number", takes: takes(numeric), gives: numbers, words: "%s rounded up", build: unary((*machine).ceil)},
	{name: "abs", usage: "number", takes: takes(numeric), gives: numbers, words: "%s without its sign", build: unary((*machine).abs)},
	{name: "min", usage: "array", takes: takes(arrays), gives: ordered, words: "the least of %s", build: extreme(-1)},
	{name: "min", usage: "array, .field", takes: takes(arrays, ordered), gives: ordered, words: "the least over %s of %s", loop: extremeOver(-1)},
	{name: "min", usage: "a, b, …", takes: takes(ordered|arrays, ordered|arrays), more: true, gives: ordered, words: "the least of %s and %s", build: extreme(-1)},
	{name: "max", usage: "array", takes: takes(arrays), gives: ordered, words: "the greatest of %s", build: extreme(1)},
	{name: "max", usage: "array, .field", takes: takes(arrays, ordered), gives: ordered, words: "the greatest over %s of %s", loop: extremeOver(1)},
	{name: "max", usage: "a, b, …", takes: takes(ordered|arrays, ordered|arrays), more: true, gives: ordered, words: "the greatest of %s and %s", build: extreme(1)},

	{name: "sum", usage: "array", takes: takes(arrays), gives: numbers, words: "the sum of %s", build: unary((*machine).sum)},
	{name: "sum", usage: "array, .field", takes: takes(arrays, numeric), gives: numbers, words: "the sum over %s of %s", loop: (*machine).sumOf},
	{name: "avg", usage: "array", takes: takes(arrays), gives: numbers, words: "the average of %s", build: unary((*machine).average)},
	{name: "avg", usage: "array, .field", takes: takes(arrays, numeric), gives: numbers, words: "the average over %s of %s", loop: (*machine).averageOf},
	{name: "count", usage: "array", takes: takes(arrays), gives: numbers, words: "the count of %s", build: unary((*machine).countPresent)},
	{name: "count", usage: "array, condition", takes: takes(arrays, booleans), gives: numbers, words: "the count of %s where %s", loop: (*machine).countWhere},
	{name: "any", usage: "array, condition", takes: takes(arrays, booleans), gives: booleans, words: "for any of %s, %s", loop: (*machine).any},
	{name: "all", usage: "array, condition", takes: takes(arrays, booleans), gives: booleans, words: "for all of %s, %s", loop: (*machine).all},
	{name: "filter", usage: "array, condition", takes: takes(arrays, booleans), gives: arrays, words: "those of %s where %s", loop: (*machine).filter},
	{name: "map", usage: "array, .field", takes: takes(arrays, anything), gives: arrays, words: "for each of %s, %s", loop: (*machine).mapped},
	{name: "distinct", usage: "array", takes: takes(arrays), gives: arrays, words: "the different values of %s", build: unary((*machine).distinct)},
	{name: "distinct", usage: "array, .field", takes: takes(arrays, anything), gives: arrays, words: "the different values over %s of %s", loop: (*machine).distinctOf},
	{name: "sortBy", usage: "array, .field", takes: takes(arrays, ordered), gives: arrays, words: "%s sorted by %s", loop: (*machine).sortBy},
	{name: "reverse", usage: "array", takes: takes(arrays), gives: arrays, words: "%s reversed", build: unary((*machine).reverse)},
	{name: "take", usage: "array, n", takes: takes(arrays, numeric), gives: arrays, words: "the first %[2]s of %[1]s", build: binary((*machine).leading)},
	{name: "first", usage: "array", takes: takes(arrays), gives: anything, words: "the first of %s", build: unary((*machine).first)},
	{name: "last", usage: "array", takes: takes(arrays), gives: anything, words: "the last of %s", build: unary((*machine).last)},

	{name: "time", usage: "source or value", takes: takes(ordered), gives: numbers, words: "the time of %s", build: buildTime},
	{name: "rfc3339", usage: "seconds", takes: takes(numeric), gives: texts, words: "%s as an RFC 3339 time", build: unary((*machine).rfc3339)},
}

// find returns the builtin of a name that takes the arguments, or nil.
func find(among []builtin, name string, args []*node) *builtin {
	n, loops := len(args), len(args) > 1 && args[1].form == formBody
	for i := range among {
		if b := &among[i]; b.name == name && (b.loop != nil) == loops && (n == len(b.takes) || n > len(b.takes) && b.more) {
			return b
		}
	}
	return nil
}
