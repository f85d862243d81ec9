// Sentiment scores texts with a logistic model that it reads from a shipped file.
package main

import (
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/covey-mesh/covey/kernels/sdk"
)

// In takes one column of the table. The others are carried into the results.
type In struct {
	Text string `doc:"A review in English"`
}

type Out struct {
	// Positive is from 0 to 1, and is 0.5 if the model knows none of the words.
	Positive float64
}

// model is read once for a whole block of tasks. Each line has a weight, and then the words that have it.
var model = sync.OnceValues(func() (map[string]float64, error) {
	file, err := os.ReadFile("model.txt")
	if err != nil {
		return nil, err
	}
	weights := map[string]float64{}
	for line := range strings.Lines(string(file)) {
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		weight, err := strconv.ParseFloat(fields[0], 64)
		if err != nil {
			return nil, err
		}
		for _, word := range fields[1:] {
			weights[word] = weight
		}
	}
	return weights, nil
})

func score(_ *sdk.Task, in In) (Out, error) {
	weights, err := model()
	if err != nil {
		return Out{}, err
	}
	words := strings.FieldsFunc(strings.ToLower(in.Text), func(r rune) bool { return !unicode.IsLetter(r) })
	sum := 0.0
	for i, word := range words {
		if i > 0 && (words[i-1] == "not" || words[i-1] == "never") {
			sum -= weights[word]
		} else {
			sum += weights[word]
		}
	}
	return Out{Positive: 1 / (1 + math.Exp(-sum))}, nil
}

func main() { sdk.Run(score) }
