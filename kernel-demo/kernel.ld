ENTRY(pvh_start)

/* The loader looks for the PVH entry point in a note segment. */
PHDRS {
    text PT_LOAD;
    data PT_LOAD;
    note PT_NOTE;
}

SECTIONS {
    . = 1M;
    .note : { KEEP(*(.note.Xen)) } :text :note
    .text : { *(.text .text.*) } :text
    text_end = .;
    .rodata : { *(.rodata .rodata.*) }

    . = ALIGN(4K);
    .data : { *(.data .data.* .got .got.*) } :data
    .bss : { *(.bss .bss.*) }
    image_end = .;

    /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}
