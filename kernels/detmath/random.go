package detmath

// Random returns number n, counted from 0, of the SplitMix64 sequence that
// starts at seed. For one n, distinct seeds give distinct numbers.
func Random(seed, n uint64) uint64 {
	z := seed + (n+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
