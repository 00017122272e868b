/* Compensated summation: exits with 0 if it recovers the part that rounding lost. */
int main(void) {
    volatile double inputs[] = {1e16, 1.0};
    double big = inputs[0], small = inputs[1];
    double sum = big + small;
    double lost = small - (sum - big);
    return lost == 1.0 ? 0 : 1;
}
