void churn(global uint *cell, uint steps)
{
    uint state = cell[0];
    while (steps--)
        state = (state ^ state >> 7) * 2654435761u + 1;
    cell[0] = state;
}

kernel void steady_20us(global uint *cell, uint steps) { churn(cell, steps); }
kernel void steady_60us(global uint *cell, uint steps) { churn(cell, steps); }
kernel void steady_300us(global uint *cell, uint steps) { churn(cell, steps); }
kernel void alternating(global uint *cell, uint steps) { churn(cell, steps); }
kernel void growing(global uint *cell, uint steps) { churn(cell, steps); }
