package main

import (
	"errors"
	"math"
	"time"

	"github.com/covey-mesh/covey/kernels/sdk"
)

// In is one task's parameters. In covey.toml their names are in snake_case.
type In struct {
	Speed   float64 `unit:"m/s" doc:"How fast the ball is thrown"`
	Angle   float64 `unit:"degrees" doc:"Above the horizon"`
	Gravity float64 `unit:"m/s^2" default:"9.81"`
}

// Out is one task's results. It may also hold slices, and an sdk.File.
type Out struct {
	Distance   float64
	FlightTime float64
}

// throw computes one task. Draw any random numbers from t.Rand. If a task takes
// minutes, call t.Step() in its main loop, and Covey will checkpoint it.
func throw(t *sdk.Task, in In) (Out, error) {
	if in.Angle < 0 {
		return Out{}, errors.New("the ball is thrown into the ground")
	}
	angle := in.Angle * math.Pi / 180
	flight := 2 * in.Speed * math.Sin(angle) / in.Gravity
	return Out{Distance: in.Speed * math.Cos(angle) * flight, FlightTime: flight}, nil
}

func main() {
	sdk.Run(throw, sdk.Options{Time: time.Hour, Retries: 1})
}
