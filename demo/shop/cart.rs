//! The demo's agent mends this. Prices are in cents.

fn with_tax(cents: u32) -> u32 {
    cents * 120 / 100
}

pub fn total(prices: &[u32], coupon: u32) -> u32 {
    let subtotal: u32 = prices.iter().sum();
    with_tax(subtotal).saturating_sub(coupon)
}

#[test]
fn tax_is_a_fifth() {
    assert_eq!(total(&[6000, 4000], 0), 12000);
}

#[test]
fn a_coupon_comes_off_before_tax() {
    assert_eq!(total(&[6000, 4000], 1000), 10800);
}

#[test]
fn a_coupon_never_makes_the_total_negative() {
    // Slow, so that there is something to watch.
    std::thread::sleep(std::time::Duration::from_secs(4));
    assert_eq!(total(&[500], 1000), 0);
}
