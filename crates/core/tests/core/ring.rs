//! The merge, and the form in which its chunks travel.

use porthole_core::frames::{Output, binary};
use porthole_core::limits::{MAX_OFFSET, PIECE_BYTES};
use porthole_core::*;

use crate::support::{chunk, shown, test};

fn merged(cap: usize, chunks: &[(u64, &str)]) -> Ring {
    let mut ring = Ring::new(cap);
    chunks.iter().for_each(|(at, text)| ring.merge(&chunk(*at, text)));
    ring
}

#[test]
fn a_merge_drops_overlap_and_repeats() {
    let ring = merged(100, &[(0, "ab好"), (0, "ab好"), (2, "好cd"), (1, "b"), (7, "e")]);
    assert_eq!(shown(&ring), "ab好cde");
}

#[test]
fn a_jump_is_a_gap_of_exact_size_at_the_head_in_the_middle_and_at_the_tail() {
    let mut ring = merged(100, &[(3, "ab"), (10, "cd"), (6, "late")]);
    ring.skip_to(20);
    assert_eq!(shown(&ring), "[3 lost]ab[5 lost]cd[8 lost]");
    let lossy = |range| ring.read(range).lossy;
    assert_eq!([3..5, 10..12, 3..11, 0..4, 10..20].map(lossy), [false, false, true, true, true]);
}

#[test]
fn a_loss_of_unknown_size_is_marked_once_however_often_it_is_resent() {
    let mut ring = merged(100, &[(0, "a")]);
    ring.merge(&Chunk { gap_before: true, ..chunk(1, "b") });
    ring.merge(&Chunk { gap_before: true, ..chunk(1, "bc") });
    assert_eq!(shown(&ring), "a[lost]bc");
}

#[test]
fn bulk_text_is_cut_so_that_trimming_keeps_nearly_the_whole_cap() {
    let ring = merged(16_384, &[(0, &"好".repeat(30_000)), (90_000, "x")]);
    let held = (ring.total() - ring.earliest()) as usize;
    assert!((16_384 - PIECE_BYTES..=16_384).contains(&held), "{held}");
}

#[test]
fn a_byte_at_a_time_costs_little_more_than_its_text() {
    let mut ring = Ring::new(1 << 20);
    (0..100_000).for_each(|_| ring.extend("x", None, false));
    assert!(ring.cost() < 110_000, "{}", ring.cost());
}

#[test]
fn what_a_write_adds_leaves_out_overlap_and_fits_its_frames() {
    let marked = Chunk { gap_before: true, ..chunk(10, &"好".repeat(40)) };
    let write = Write::Merge { chunks: vec![chunk(0, "abcd"), marked], next: 140 };
    let mut ring = merged(1000, &[(0, "AB")]);
    for Output { chunks, next, .. } in write.additions(2, &mut None, 50) {
        assert!(chunks.iter().map(|chunk| chunk.text.len()).sum::<usize>() <= 50);
        assert!(chunks.iter().all(|chunk| chunk.at >= 2 && chunk.gap_before == (chunk.at == 10)));
        chunks.iter().for_each(|chunk| ring.merge(chunk));
        ring.skip_to(next);
    }
    assert_eq!(shown(&ring), format!("ABcd[6 lost]{}[10 lost]", "好".repeat(40)));
    assert_eq!(write.additions(140, &mut None, 50), []);
}

#[test]
fn offsets_past_the_limit_are_ignored() {
    assert_eq!(merged(100, &[(MAX_OFFSET, "a"), (u64::MAX, "b")]).total(), 0);
}

#[test]
fn a_resize_travels_at_its_offset() {
    let (mut ring, size) = (merged(100, &[(0, "ab")]), Size { cols: 80, rows: 24 });
    ring.resize(size);
    ring.append("cd", None, false);
    let sizes: Vec<_> = ring.window(0..4, 100).chunks.iter().map(|it| (it.at, it.size)).collect();
    assert_eq!(sizes, [(0, None), (2, Some(size))]);
}

#[test]
fn the_binary_form_round_trips_and_no_damage_to_it_panics() {
    let marked = Chunk {
        channel: Some(Channel::Stderr),
        gap_before: true,
        size: Some(Size::default()),
        ..chunk(9, "\x1b[31m𝄞")
    };
    let output = Output { chunks: vec![chunk(5, "a好"), marked], next: 18, lossy: true };
    let bytes = binary::encode("流", &output);
    assert_eq!(binary::decode(&bytes).unwrap(), ("流", output.clone()));
    for index in 0..bytes.len() {
        assert!(!binary::decode(&bytes[..index]).is_ok_and(|(_, cut)| cut == output));
        let mut damaged = bytes.clone();
        damaged[index] ^= 0xff;
        assert!(!binary::decode(&damaged).is_ok_and(|it| it == ("流", output.clone())), "{index}");
    }
}
